# A W&B sweep over the conditioned solver's settings: see "Sweeps" in docs/solving.md.
name: conditioned
method: bayes
run_cap: 30
metric: {name: score, goal: maximize}

# Any setting that `--set` takes.
parameters:
  learning_rate: {distribution: log_uniform_values, min: 0.005, max: 0.08}
  layers: {values: [2, 4, 6]}
  overlays: {values: [true, false]}
  steps: {value: 300}

command:
  - arclab
  - solve
  - "aabf363d" # eight small design tasks; put your own here
  - "10fcaaa3"
  - "2013d3e2"
  - "67a423a3"
  - "445eab21"
  - "b91ae062"
  - "025d127b"
  - "bb43febb"
  - --method=conditioned
  - --out=runs/sweep
  - --wandb
  - --set
  - ${args_json}
