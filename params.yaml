# The strongest concrete within three limits.
# The ranges and the example's results are I-Cheng Yeh's (UCI Machine Learning Repository, CC BY 4.0).
name: Concrete
seed: 0

variables:
  cement: {min: 102, max: 540, step: 1, unit: kg/m3, effect: rises}
  slag: {min: 0, max: 360, step: 1, unit: kg/m3}
  fly_ash: {min: 0, max: 200, step: 1, unit: kg/m3}
  water: {min: 121, max: 247, step: 1, unit: kg/m3, effect: falls}
  superplasticizer: {min: 0, max: 32, step: 0.1, unit: kg/m3}
  coarse_aggregate: {min: 800, max: 1145, step: 5, unit: kg/m3}
  fine_aggregate: {min: 590, max: 995, step: 5, unit: kg/m3}
  age: {min: 1, max: 365, step: 1, unit: d, effect: rises}

features:
  binder: cement + slag + fly_ash
  water_binder: water / binder

outcomes:
  strength: {goal: maximize, unit: MPa, target: 75, limits: [0, 200], smallest_difference: 1}

constraints:
  workable: {rule: water_binder >= 0.35, kind: physical}
  curing: {rule: age <= 56, kind: practical}
  carbon: {rule: 0.9 * cement + 0.08 * slag + 0.02 * fly_ash <= 270, kind: economic}
  # When "nextbatch constraints" finds the best mix against bare bounds, a rule is missing.
  # Here it is this one: the ingredients, over their densities, must fill a cubic metre.
  # volume:
  #   rule: 0.95 <= cement / 3150 + slag / 2900 + fly_ash / 2300 + water / 1000
  #     + superplasticizer / 1100 + (coarse_aggregate + fine_aggregate) / 2650 <= 1.02
  #   kind: physical

batch: {size: 5}
lab: {run_cost: 400, currency: EUR, turnaround_days: 56}
