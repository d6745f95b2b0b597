# The full profile. Those in pipelines/profiles/ override it, and docs/study.md explains them.

# No stage depends on these two, so changing them reruns nothing.
upload: false # true sends each run to Weights & Biases; otherwise its log stays under runs/wandb/
compute:
  accelerator: auto # auto, cpu or cuda
  devices: null # how many GPUs; all by default
  jobs: null # worker processes; by default the usable cores, within memory
  scheduler: null # a Dask scheduler's address

baseline:
  sample_seed: 0
  parts: # places in each split's seeded sample, or `tasks: [...]`
    train-1: {split: arc1/train, places: [1, 32]}
    train-2: {split: arc1/train, places: [33, 64]}
    train-3: {split: arc1/train, places: [65, 96]}
    eval-1: {split: arc1/eval, places: [1, 20]}
    eval-2: {split: arc1/eval, places: [21, 40]}
    eval-3: {split: arc1/eval, places: [41, 60]}
    eval-4: {split: arc1/eval, places: [61, 80]}
    eval-5: {split: arc1/eval, places: [81, 100]}
    eval-6: {split: arc1/eval, places: [101, 120]}
    eval-7: {split: arc1/eval, places: [121, 140]}
    eval-8: {split: arc1/eval, places: [141, 160]}
    eval-9: {split: arc1/eval, places: [161, 180]}
    eval-10: {split: arc1/eval, places: [181, 200]}
    eval-11: {split: arc1/eval, places: [201, 220]}
    eval-12: {split: arc1/eval, places: [221, 240]}
    eval-13: {split: arc1/eval, places: [241, 260]}
    eval-14: {split: arc1/eval, places: [261, 280]}
    eval-15: {split: arc1/eval, places: [281, 300]}
    eval-16: {split: arc1/eval, places: [301, 320]}
    eval-17: {split: arc1/eval, places: [321, 340]}
    eval-18: {split: arc1/eval, places: [341, 360]}
    eval-19: {split: arc1/eval, places: [361, 380]}
    eval-20: {split: arc1/eval, places: [381, 400]}
  seed: 0
  steps: 2000
  milestones: [200, 500, 1000] # the steps of the published curves, for training and evaluation tasks
  eval_milestones: [500, 1000, 1500]

subspace:
  tasks: ["06df4c85", "2204b7a8", "1f876c06", "0962bcdd", "025d127b", "08ed6ac7", "05269061"]
  dimensions: [1000, 3000, 7000, 8000, 10000]
  learning_rate: 0.01 # as it is, and times √(D/d)
  seeds: [0, 1, 2] # the first at every dimension, the others at the smallest that solved
  steps: 2000
  error_window: 1000

quantise:
  bits: [16, 8, 6, 4, 3, 2, 1]

evolution:
  tasks: ["0962bcdd", "025d127b"]
  dimension: 10000
  seed: 0
  population: 16
  generations: 1500
  perturbations: [0.003, 0.01, 0.03] # in the subspace, these and the learning rates are times √(D/d)
  learning_rates: [0.003, 0.01]
  adam_learning_rate: 0.01
  adam_steps: 2000

trajectory:
  task: "0962bcdd"
  seeds: [0, 1, 2] # in the full space
  dimensions: [8000, 10000] # on the first seed
  steps: 2000

checkpoints:
  parts: [train-1, train-2, train-3] # of the baseline
  every: 100

alignment:
  tasks: ["06df4c85", "2204b7a8", "1f876c06", "0962bcdd", "025d127b", "08ed6ac7", "05269061"]
  smallest: 5 # how many of them share a start
  seed: 0
  steps: 2000
  null_draws: 999

replica:
  sample_seed: 0
  tasks: 24
  search_tasks: 8
  learning_rates: [0.007, 0.02, 0.06]
  seeds: [0, 1, 2] # the search uses the first
  steps: 400

qwen:
  tasks: # the first eligible ones of a seeded order; no example is in two of these three
    seed: 0
    held_out: {split: arc1/eval, max_side: 10, tasks: 32}
    development: {split: arc1/eval, max_side: 10, tasks: 12}
    pretraining: {splits: [arc1/train, arc1/eval, arc2/train], max_side: 12}
  start: null # a model's name or folder to pretrain; null for a new Qwen3 of this shape
  shape: {hidden: 192, intermediate: 704, layers: 4, heads: 6, key_value_heads: 3, head_size: 32, stride: 32}
  pretraining: {steps: 2400, batch: 6, learning_rate: 0.002, max_tokens: 1024, seed: 0}
  adaptation: {steps: 96, batch: 1, rank: 32, gamma: 2, views: 8, cutoff: 0.1, least_candidates: 8, max_side: 10, seed: 0}
  search: # changes to `adaptation`, of which the development tasks choose one for all losses
    slow: {learning_rate: 0.001}
    fast: {learning_rate: 0.003}
    same_colours: {learning_rate: 0.003, recolour: false}
    unturned: {learning_rate: 0.003, symmetries: false}
    plain: {learning_rate: 0.003, symmetries: false, recolour: false}
  losses: [cross_entropy, focal, dual_focal, wrong_token, wrong_token_ramp]
  parts: ["1", "2"] # the held-out tasks are dealt among them

conditioned:
  steps: [100, 200, 300] # the last is the solver's default
  smallest: null # every task of the check set
  fitted_on: 50

ablation:
  places: [60, 201] # of the design tasks, from the smallest
  every: 3
  seeds: 1
  steps: 200
  arms: # any settings, as `arclab compare` takes them; each is set against the first
    conditioned: {method: conditioned, seed: 5}
    published: {method: compressarc, seed: 5}
    Adam: {method: conditioned, seed: 5, optimizer: adam}
    no size rule: {method: conditioned, seed: 5, predict_size: false}
    no overlays: {method: conditioned, seed: 5, overlays: false}
    no attributes: {method: conditioned, seed: 5, attributes: false}
    no copy gates: {method: conditioned, seed: 5, copy_gates: false}
    black background: {method: conditioned, seed: 5, background: false}
    no stop: {method: conditioned, seed: 5, stop_share: 1.0}

search:
  efforts:
    arc1/design: [0.1, 1.0]
    arc2/design: [10.0]
    arc1/check: [0.1, 1.0, 10.0]
  smallest: null # every task of each set
  made: {seeds: [2, 3, 4], fresh: 50, effort: 10.0} # tasks of our own

ensemble:
  smallest: {arc1/design: 100, arc2/design: 100}
  effort: 1.0
  arms: # the chances are fitted on the first, and any others are set against it
    small: {search_effort: 1, network_work: 8}
    smaller: {search_effort: 1, network_work: 4}

ensemble_check:
  efforts: [0.01, 0.1, 1.0]
  smallest: null # every task of the check set

evaluation: # run once, on committed settings. Tune nothing on it
  effort: 1.0
  sample_seed: 0
  parts:
    arc1-1: {split: arc1/eval, places: [1, 40]}
    arc1-2: {split: arc1/eval, places: [41, 80]}
    arc1-3: {split: arc1/eval, places: [81, 120]}
    arc1-4: {split: arc1/eval, places: [121, 160]}
    arc1-5: {split: arc1/eval, places: [161, 200]}
    arc1-6: {split: arc1/eval, places: [201, 240]}
    arc1-7: {split: arc1/eval, places: [241, 280]}
    arc1-8: {split: arc1/eval, places: [281, 320]}
    arc1-9: {split: arc1/eval, places: [321, 360]}
    arc1-10: {split: arc1/eval, places: [361, 400]}
    arc2-1: {split: arc2/eval, places: [1, 30]}
    arc2-2: {split: arc2/eval, places: [31, 60]}
    arc2-3: {split: arc2/eval, places: [61, 90]}
    arc2-4: {split: arc2/eval, places: [91, 120]}

conceptarc: # run once, as `evaluation` is
  source: ~/ConceptARC/corpus # of https://github.com/victorvikram/ConceptARC
  tasks: 160
  effort: 1.0

# Each claim's published figures, and the thresholds of its rule.
claims:
  caveat: null # heads the report, if the runs are too few to bear out its verdicts
  confidence: 0.95
  resamples: 2000
  seed: 0
  competing_factor: 1.5 # a subspace run competes if its score is within this of its task's best
  B1:
    published:
      train: 0.3475
      eval: 0.2
      train_by_step: {"200": 0.1425, "500": 0.275, "1000": 0.3175, "2000": 0.3475}
      eval_by_step: {"500": 0.15, "1000": 0.1925, "1500": 0.215, "2000": 0.2}
      eval_by_attempts: {"10": 0.26, "100": 0.3125}
  S1:
    published: {tasks_solved: 7, tasks_solved_at_3000: 2, tasks: 7}
    tasks: 6
  S2:
    published: {tasks_helped: 1, tasks_hurt: 1}
    seeds: 3
  Q1:
    published: {median_bits: 6, smallest_file_bits: 18000, largest_file_bits: 60000, full_space_file_bits: 1000000}
    bits: 6
    tolerance: 0.2
  E1:
    published: {runs_solved: 0, lowest_ratio: 0.79, highest_ratio: 1.16, runs: 10}
    factor: 1.5
  E2:
    published: {tasks_solved: 2, share_of_computation: 0.25, tasks: 2}
  A1:
    published: {gap: 0.15, lower_score: 182, its_accuracy: 0.85, higher_score: 195, its_rival_accuracy: 1.0}
    task: "0962bcdd"
    gap: 0.05
  A2:
    published: {earliest_step: 166, latest_step: 179}
    step: 400
    fall: 0.1
  A3:
    published: {rank_correlation: -0.25, runs: 50, mixed_tasks: 5, best_score_unsolved: 3}
    above: -0.5
  A4:
    published: {stuck_share: 1.0, stuck_cells: 24}
    stuck_rate: 0.99
    share: 0.9
  D1:
    published: {gain: 0.36, distinct_auc: 0.96, score_auc: 0.6}
    above: 0
  D2:
    published:
      first_auc: 0.748
      first_score_auc: 0.437
      first_p_value: 0.023
      first_solved: 9
      first_few_runs: 6
      first_few_solved: 5
      first_many_runs: 12
      first_many_solved: 2
    above: 0.5
    bar: 0.75
    first: 24
    few: 13
    many: 100
  C1:
    published: {share_lacking: 0.556, solved_runs: 9}
    above: 0.25
  C2:
    published: {ever_holding: 1.0, last_holding: 0.333, solved_runs: 6}
    above: 0.25
  C3:
    published: {gain: 0.333, fewest_distinct: 0.667, last: 0.333, solved_runs: 6}
    above: 0
  L1:
    published: {parameters: 76068}
    parameters: 76068
  L2:
    published: {times_chance: 1}
    times_chance: 3
  L3:
    published: {times_isotropic_chance: 12, shared_part: 0.05}
    percentile: 99
    shared_part: 0.1
  L4:
    published: {tasks_lost: 1}
    at_most: 3
  R1:
    published: {one_hot_test_grids: 0.0136, circular_test_grids: 0.6466} # of an unknown model, data and split
    above: 0
  T1:
    published: # of 120 tasks, solved by any candidate and by the top two
      cross_entropy_any: 4
      cross_entropy_top_two: 2
      focal_any: 1
      focal_top_two: 0
      dual_focal_any: 1
      dual_focal_top_two: 0
      wrong_token_any: 6
      wrong_token_top_two: 4
    start: Qwen/Qwen3-0.6B # only these three together are the source's size
    split: arc2/eval
    tasks: 120
    above: 0
