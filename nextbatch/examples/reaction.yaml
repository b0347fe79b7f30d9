# The highest yield of a cross-coupling: three categories and three amounts.
# Every result is simulated, from formulas invented for this example. No real reaction was run.
name: Reaction
seed: 0

variables:
  ligand: {choices: [PPh3, dppf, SPhos, XPhos, PCy3]}
  base: {choices: [K2CO3, K3PO4, Cs2CO3]}
  solvent: {choices: [toluene, dioxane, DMF, ethanol]}
  temperature: {min: 40, max: 120, step: 5, unit: °C}
  catalyst: {min: 0.5, max: 5, step: 0.1, unit: mol%, effect: rises}
  time: {values: [1, 2, 4, 8, 16], unit: h}

outcomes:
  yield: {goal: maximize, unit: "%", limits: [0, 100], target: 78, smallest_difference: 2}

constraints:
  reflux: {rule: 'solvent != "ethanol" or temperature <= 75', kind: physical}
  one_shift: {rule: time <= 8, kind: practical}
  palladium: {rule: catalyst <= 2, kind: economic}

batch: {size: 6}
lab: {run_cost: 90, currency: EUR, turnaround_days: 2}
