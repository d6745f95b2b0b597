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
    train-4: {split: arc1/train, places: [97, 128]}
    train-5: {split: arc1/train, places: [129, 160]}
    train-6: {split: arc1/train, places: [161, 192]}
    train-7: {split: arc1/train, places: [193, 224]}
    train-8: {split: arc1/train, places: [225, 256]}
    train-9: {split: arc1/train, places: [257, 288]}
    train-10: {split: arc1/train, places: [289, 320]}
    train-11: {split: arc1/train, places: [321, 352]}
    train-12: {split: arc1/train, places: [353, 384]}
    train-13: {split: arc1/train, places: [385, 400]}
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
  seed: 0 # here and below, each task's seeds are worked out from its id, so that no two tasks share one
  steps: 2000
  milestones: [200, 500, 1000] # the steps of the published curves, for training and evaluation tasks
  eval_milestones: [500, 1000, 1500]

# These stages take the source's tasks, on the first line, and then the first training tasks of the baseline's
# order that the authors solved and that have at most 400,000 parameters.
subspace:
  tasks: [
    "06df4c85", "2204b7a8", "1f876c06", "0962bcdd", "025d127b", "08ed6ac7", "05269061",
    "d6ad076f", "6150a2bd", "22168020", "d037b0a7", "93b581b8", "a699fb00", "6f8cd79b", "74dd1130", "3ac3eb23", "b60334d2",
    "54d82841", "941d9a10", "c9f8e694", "a5313dff", "ba26e723", "b6afb2da", "22eb0ac0", "ef135b50", "f76d97a5", "3c9b0459",
    "f9012d9b", "543a7ed5", "b1948b0a", "228f6490", "5c0a986e", "445eab21", "6d75e8bb", "a61ba2ce", "a5f85a15", "7b7f7511",
    "d4a91cb9", "3618c87e", "d06dbe63", "2281f1f4", "5582e5ca", "99fa7670", "44f52bb0",
  ]
  dimensions: [1000, 3000, 10000]
  learning_rate: 0.01 # as it is, and times √(D/d)
  seeds: 3
  steps: 2000
  error_window: 1000

quantise:
  bits: [16, 10, 8, 7, 6, 5, 4, 3, 2]

evolution:
  tasks: [
    "0962bcdd", "025d127b",
    "d6ad076f", "6150a2bd", "22168020", "d037b0a7", "93b581b8", "a699fb00", "6f8cd79b", "74dd1130", "3ac3eb23", "b60334d2",
  ]
  dimension: 10000
  population: 16
  generations: 1500
  # Of the source's six settings, the two that did best on its tasks, in both spaces.
  perturbations: [0.003, 0.01] # in the subspace, these and the learning rates are times √(D/d)
  learning_rates: [0.003]
  adam_learning_rate: 0.01
  adam_steps: 2000
  adam_seeds: {"0962bcdd": 32, "025d127b": 32} # the other tasks have one

trajectory:
  task: "0962bcdd"
  seeds: 32
  dimensions: [8000, 10000] # beside the full space
  steps: 2000
  error_window: 1000

checkpoints: # of the baseline's parts
  parts: [train-1, train-2, train-3, train-4, train-5, train-6, train-7, train-8, train-9, train-10, train-11, train-12, train-13]
  every: 100

alignment:
  tasks: [
    "1f876c06", "0962bcdd", "025d127b", "08ed6ac7", "05269061",
    "d6ad076f", "6150a2bd", "22168020", "d037b0a7", "93b581b8", "a699fb00", "6f8cd79b", "74dd1130", "3ac3eb23", "b60334d2",
    "54d82841", "941d9a10", "c9f8e694", "a5313dff", "ba26e723", "b6afb2da", "22eb0ac0", "ef135b50", "f76d97a5", "3c9b0459",
    "f9012d9b", "543a7ed5", "b1948b0a", "228f6490", "5c0a986e", "445eab21", "6d75e8bb", "a61ba2ce", "a5f85a15", "7b7f7511",
  ]
  group: 5 # how many share a start
  seeds: 3
  steps: 2000
  null_draws: 999

replica:
  sample_seed: 0
  tasks: 32
  search_tasks: 8
  learning_rates: [0.007, 0.02, 0.06]
  seeds: 3 # the search uses the first
  steps: 400

wrong_token:
  model: HuggingFaceTB/SmolLM2-360M # a causal language model's name or folder. The source's is Qwen/Qwen3-0.6B
  tasks: # the first eligible ones of a seeded order; no example is in both sets
    seed: 0
    held_out: {split: arc2/train, max_side: 7, tasks: 80}
    development: {split: arc2/train, max_side: 7, tasks: 6}
  adaptation: {steps: 32, rank: 16, gamma: 2, recolour: false, views: 4, cutoff: 0.1, least_candidates: 4, max_side: 7, seed: 0}
  search: # changes to `adaptation`, of which the development tasks choose one for both losses
    slow: {learning_rate: 0.0005}
    fast: {learning_rate: 0.002}
  losses: [cross_entropy, wrong_token]
  parts: ["1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "14", "15", "16", "17", "18", "19", "20"]

qwen: # the study's own grid model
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

# Each claim's published figures, and its plan, which is committed before its runs. docs/study.md#claims explains a plan.
claims:
  caveat: null # heads the report, if the runs are too few to bear out its verdicts
  confidence: 0.95
  resamples: 2000
  seed: 0
  competing_factor: 1.5 # a subspace run competes if its score is within this of its task's best
  B1:
    plan: {measure: difference, above: -0.05, below: 0.05, matters: 0.05, spread: 0.4, sample: 800, core_hours: 12}
    published:
      difference: 0
      train: 0.3475
      eval: 0.2
      train_by_step: {"200": 0.1425, "500": 0.275, "1000": 0.3175, "2000": 0.3475}
      eval_by_step: {"500": 0.15, "1000": 0.1925, "1500": 0.215, "2000": 0.2}
      eval_by_attempts: {"10": 0.26, "100": 0.3125}
  S1:
    plan: {measure: share, above: 0.75, matters: 0.2, spread: 0.35, sample: 30, core_hours: 6}
    published: {share: 1.0, tasks: 7}
  S2:
    plan: {measure: dependence, above: 0, is_gain: true, matters: 0.15, spread: 0.33, sample: 40, core_hours: 6}
    published: {dependence: 0.286}
  Q1:
    plan: {measure: bits, above: 4, below: 7, matters: 0.5, spread: 0.46, sample: 30, core_hours: 7}
    published: {bits: 6, smallest_file_bits: 18000, largest_file_bits: 60000}
    tolerance: 0.2
  E1: # the published ratio is the middle of the source's range, and the spread is from its width
    plan: {measure: ratio, above: 0.67, below: 1.5, matters: 0.1, spread: 0.12, sample: 12, core_hours: 1.3}
    published: {ratio: 0.975, lowest_ratio: 0.79, highest_ratio: 1.16, runs: 10}
  E2:
    plan: {measure: share, above: 0.5, matters: 0.25, spread: 0.5, sample: 32, core_hours: 1}
    published: {share: 1.0, share_of_computation: 0.25}
    tasks: ["0962bcdd", "025d127b"]
  A1:
    plan: {measure: share, above: 0.25, matters: 0.25, spread: 0.5, sample: 32, core_hours: 0.8}
    published: {share: 1.0, lower_score: 182, its_accuracy: 0.85, higher_score: 195}
    gap: 0.05
  A2:
    plan: {measure: share, above: 0.5, matters: 0.25, spread: 0.5, sample: 32, core_hours: 0.25}
    published: {share: 1.0, earliest_step: 166, latest_step: 179}
    step: 400
    fall: 0.1
  A3:
    plan: {measure: rank_correlation, above: -0.5, matters: 0.15, spread: 0.28, sample: 30, core_hours: 6}
    published: {rank_correlation: -0.25, runs: 50}
  A4:
    plan: {measure: stuck_share, above: 0.9, matters: 0.2, spread: 0.3, sample: 20, core_hours: 6}
    published: {stuck_share: 1.0, stuck_cells: 24}
    stuck_rate: 0.99
    dimension: 8000 # of the source's run, on the trajectory's task
  D1:
    plan: {measure: gain, above: 0, is_gain: true, matters: 0.05, spread: 0.104, sample: 34, core_hours: 6}
    published: {gain: 0.36, distinct_auc: 0.96, score_auc: 0.6}
  D2:
    plan: {measure: auc, above: 0.5, is_gain: true, matters: 0.1, spread: 0.55, sample: 400, core_hours: 4.5}
    published: {auc: 0.748}
    few: 13
    many: 100
  C1:
    plan: {measure: share_lacking, above: 0.25, matters: 0.1, spread: 0.31, sample: 90, core_hours: 4.5}
    published: {share_lacking: 0.556, solved_runs: 9}
  C2:
    plan: {measure: blinking, above: 0.25, matters: 0.15, spread: 0.5, sample: 90, core_hours: 6.5}
    published: {ever_holding: 1.0, last_holding: 0.333, solved_runs: 6}
  C3:
    plan: {measure: gain, above: 0, is_gain: true, matters: 0.1, spread: 0.33, sample: 90, core_hours: 6.5}
    published: {gain: 0.333, fewest_distinct: 0.667, last: 0.333, solved_runs: 6}
  L1:
    published: {parameters: 76068}
    parameters: 76068
  L2:
    plan: {measure: times_chance, below: 3, matters: 1, spread: 0.9, sample: 30, core_hours: 2}
    published: {times_chance: 1}
  L3: # 27.6 times chance is a cosine of 0.1
    plan: {measure: times_chance, above: 3, below: 27.6, matters: 3, spread: 2.4, sample: 30, core_hours: 2}
    published: {times_chance: 12, shared_part: 0.05}
  L4: # one run has a spread of 0.3, and a task has three
    plan: {measure: gain, below: 0.1, matters: 0.1, spread: 0.2, sample: 32, core_hours: 2}
    published: {tasks_lost: 1}
    source_tasks: 5
  R1: # the published gain is in whole grids
    plan: {measure: gain, above: 0, is_gain: true, matters: 0.05, spread: 0.07, sample: 30, core_hours: 0.5}
    published: {gain: 0.633, one_hot_test_grids: 0.0136, circular_test_grids: 0.6466}
  T1:
    plan: {measure: gain, above: 0, is_gain: true, matters: 0.1, spread: 0.316, sample: 80, core_hours: 6}
    published: {gain: 0.0167, wrong_token: 4, cross_entropy: 2, tasks: 120}
