# The quick profile: what it changes in params.yaml, with keys as `dvc exp run -S` takes them.
# Its tasks were picked for being small and easy, so its verdicts are no evidence on the claims.

baseline.parts:
  train: {split: arc1/train, tasks: ["6f8cd79b", "d037b0a7"]}
  eval: {split: arc1/eval, tasks: ["be03b35f"]}
baseline.steps: 300

checkpoints.parts: [train]

subspace.tasks: ["6f8cd79b"]
subspace.dimensions: [10000]
subspace.seeds: 1
subspace.steps: 300

quantise.bits: [6, 2]

evolution.tasks: ["6f8cd79b"]
evolution.generations: 5
evolution.perturbations: [0.01]
evolution.learning_rates: [0.01]
evolution.adam_steps: 300

trajectory.task: "6f8cd79b"
trajectory.seeds: 1
trajectory.dimensions: [10000]
trajectory.steps: 300

alignment.tasks: ["6f8cd79b", "d037b0a7"]
alignment.group: 2
alignment.seeds: 1
alignment.steps: 10

replica.tasks: 1
replica.search_tasks: 1
replica.learning_rates: [0.02]
replica.seeds: 1
replica.steps: 10

qwen.tasks.held_out: &held_out {split: arc1/eval, max_side: 4, tasks: 1}
qwen.tasks.development: &development {split: arc1/train, max_side: 3, tasks: 1}
qwen.tasks.pretraining: {splits: [arc1/train], max_side: 6}
qwen.shape: {hidden: 48, intermediate: 96, layers: 2, heads: 3, key_value_heads: 1, head_size: 16, stride: 8}
qwen.pretraining: {steps: 30, batch: 1, learning_rate: 0.005, max_tokens: 256, seed: 0}
qwen.adaptation: &adaptation {steps: 5, rank: 8, views: 2, least_candidates: 4, max_side: 4}
qwen.search: &search {fast: {learning_rate: 0.01}}
qwen.parts: ["1"]

wrong_token.model: results/qwen_pretrain/model # so that nothing is downloaded
wrong_token.tasks: {seed: 0, held_out: *held_out, development: *development}
wrong_token.adaptation: *adaptation
wrong_token.search: *search
wrong_token.parts: ["1"]

conditioned.steps: [20]
conditioned.smallest: 2
conditioned.fitted_on: 1

ablation.places: [1, 4]
ablation.steps: 20
ablation.arms: {conditioned: {method: conditioned}, shallow: {method: conditioned, layers: 1}}

search.efforts: {arc1/design: [0.02], arc1/check: [0.02]}
search.smallest: 4
search.made: {seeds: [0], fresh: 2, effort: 0.001}

ensemble.smallest: {arc1/design: 4, arc2/design: 1}
ensemble.arms: {hints: {hints: 3, search_effort: 0.02, network_work: 0.8}}

ensemble_check.efforts: [0.001]
ensemble_check.smallest: 4

evaluation.effort: 0.001
evaluation.parts: # design tasks, since the evaluation sets are run only once
  train: {split: arc1/train, tasks: ["d631b094", "3c9b0459"]}

conceptarc: {source: arc1/train/ed36ccf7, tasks: 1, effort: 0.001} # a design task stands in

claims.caveat: >-
  This is the quick profile: a few short runs, on tasks picked for being small and easy.
  Its verdicts are no evidence on the claims.
claims.E2.tasks: ["6f8cd79b"]
claims.resamples: 100
