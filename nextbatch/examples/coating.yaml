# A clear coating that is both hard and flexible: a mixture of five parts, with two goals.
# Every result is simulated, from formulas invented for this example. No real coating was made.
name: Coating
seed: 0

variables:
  acrylic: {min: 15, max: 60, step: 0.5, unit: "%"}
  urethane: {min: 5, max: 50, step: 0.5, unit: "%"}
  crosslinker: {min: 2, max: 20, step: 0.5, unit: "%"}
  silica: {min: 0, max: 10, step: 0.5, unit: "%"}
  solvent: {min: 15, max: 45, step: 0.5, unit: "%"}
  cure_temperature: {min: 80, max: 160, step: 5, unit: °C}

outcomes:
  hardness: {goal: maximize, unit: s, smallest_difference: 3}
  flexibility: {goal: maximize, unit: mm, smallest_difference: 0.2}
  viscosity: {unit: mPa·s}
  cost: {formula: 0.03 * acrylic + 0.09 * urethane + 0.07 * crosslinker + 0.05 * silica, unit: EUR/kg}

constraints:
  total: {rule: acrylic + urethane + crosslinker + silica + solvent == 100, kind: physical}
  sprayable: {rule: viscosity <= 900, kind: practical}
  price: {rule: cost <= 3.6, kind: economic}

batch: {size: 5}
lab: {run_cost: 150, currency: EUR, turnaround_days: 7, run_size: 200, run_unit: g}
