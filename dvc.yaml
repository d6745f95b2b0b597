# A costly stage depends on a digest of the code that it runs in pipelines/, and on fingerprints of the packages.
# The report takes its claims and sections in the order of the stages here. docs/study.md describes them.
# `core_hours` is the cost of all of a stage's parts, measured on two virtual cores.
stages:
  digests:
    cmd: sh pipelines/stage.sh digests
    deps:
      - pipelines
    outs:
      - results/digests: &kept {cache: false, persist: true} # git tracks it, and DVC never deletes it

  fingerprints:
    cmd: sh pipelines/stage.sh fingerprints
    deps:
      - results/digests/fingerprints
      - packages
    outs:
      - results/fingerprints: *kept

  baseline:
    foreach: ${baseline.parts}
    do:
      cmd: sh pipelines/stage.sh baseline ${key}
      meta: {core_hours: 12.0}
      params:
        - baseline.parts.${key}
        - baseline.sample_seed
        - baseline.seed
        - baseline.steps
        - baseline.milestones
        - baseline.eval_milestones
      deps:
        - results/digests/baseline
        - results/fingerprints/tasks.json
        - results/fingerprints/compressarc.json
        - tests/reference/published_training.json
      outs:
        - results/baseline/runs/${key}.csv: *kept
        - results/baseline/milestones/${key}.csv: *kept

  subspace:
    foreach: ${subspace.tasks}
    do:
      cmd: sh pipelines/stage.sh subspace ${item}
      meta: {core_hours: 6.0}
      params:
        - subspace.dimensions
        - subspace.learning_rate
        - subspace.seeds
        - subspace.steps
        - subspace.error_window
      deps:
        - results/digests/subspace
        - results/fingerprints/tasks.json
        - results/fingerprints/compressarc.json
      outs:
        - results/subspace/runs/${item}.csv: *kept
        - results/subspace/cells/${item}.csv: *kept

  quantise:
    foreach: ${subspace.tasks}
    do:
      cmd: sh pipelines/stage.sh quantise ${item}
      meta: {core_hours: 1.0}
      params:
        - quantise
      deps:
        - results/digests/quantise
        - results/fingerprints/tasks.json
        - results/fingerprints/compressarc.json
        - results/subspace/runs/${item}.csv
      outs:
        - results/quantise/roundings/${item}.csv: *kept

  evolution:
    foreach: ${evolution.tasks}
    do:
      cmd: sh pipelines/stage.sh evolution ${item}
      meta: {core_hours: 2.3}
      params:
        - evolution.dimension
        - evolution.population
        - evolution.generations
        - evolution.perturbations
        - evolution.learning_rates
        - evolution.adam_learning_rate
        - evolution.adam_steps
        - evolution.adam_seeds
      deps:
        - results/digests/evolution
        - results/fingerprints/tasks.json
        - results/fingerprints/compressarc.json
      outs:
        - results/evolution/runs/${item}.csv: *kept
        - results/evolution/curves/${item}.csv: *kept

  trajectory:
    cmd: sh pipelines/stage.sh trajectory
    meta: {core_hours: 0.8}
    params:
      - trajectory
    deps:
      - results/digests/trajectory
      - results/fingerprints/tasks.json
      - results/fingerprints/compressarc.json
    outs:
      - results/trajectory/runs.csv: *kept
      - results/trajectory/steps.csv: *kept
      - results/trajectory/cells.csv: *kept

  calibration:
    cmd: sh pipelines/stage.sh calibration
    params:
      - claims.confidence
      - claims.resamples
      - claims.seed
      - baseline.parts
    deps:
      - results/digests/calibration
      - results/baseline/runs
      - pipelines/report/findings.py
      - pipelines/tables.py
      - packages/arc_diagnostics
      - packages/arc_tasks
    outs:
      - results/calibration/runs.csv: *kept
      - results/calibration/fit.json: *kept

  checkpoints:
    foreach: ${checkpoints.parts}
    do:
      cmd: sh pipelines/stage.sh checkpoints ${item}
      meta: {core_hours: 2.0}
      params:
        - checkpoints.every
      deps:
        - results/digests/checkpoints
        - results/fingerprints/tasks.json
        - results/fingerprints/compressarc.json
        - results/baseline/runs/${item}.csv
      outs:
        - results/checkpoints/checkpoints/${item}.csv: *kept

  alignment:
    cmd: sh pipelines/stage.sh alignment
    meta: {core_hours: 2.0}
    params:
      - alignment
    deps:
      - results/digests/alignment
      - results/fingerprints/tasks.json
      - results/fingerprints/compressarc.json
    outs:
      - results/alignment/sizes.csv: *kept
      - results/alignment/pairs.csv: *kept
      - results/alignment/nulls.csv: *kept
      - results/alignment/runs.csv: *kept

  replica:
    cmd: sh pipelines/stage.sh replica
    meta: {core_hours: 0.5}
    params:
      - replica
    deps:
      - results/digests/replica
      - results/fingerprints/tasks.json
      - results/fingerprints/automaton.json
    outs:
      - results/replica/search.csv: *kept
      - results/replica/runs.csv: *kept

  qwen_pretrain:
    cmd: sh pipelines/stage.sh qwen_pretrain
    meta: {core_hours: 1.0}
    params:
      - qwen.tasks
      - qwen.start
      - qwen.shape
      - qwen.pretraining
    deps:
      - results/digests/qwen_pretrain
      - results/fingerprints/tasks.json
      - results/fingerprints/qwen.json
    outs:
      - results/qwen_pretrain/model: *kept
      - results/qwen_pretrain/run.csv: *kept
      - results/qwen_pretrain/curve.csv: *kept

  qwen_search:
    cmd: sh pipelines/stage.sh qwen_search
    meta: {core_hours: 0.4}
    params:
      - qwen.tasks
      - qwen.adaptation
      - qwen.search
    deps:
      - results/digests/qwen_search
      - results/fingerprints/tasks.json
      - results/fingerprints/qwen.json
      - results/qwen_pretrain/model
    outs:
      - results/qwen_search/runs.csv: *kept

  qwen_adapt:
    foreach: ${qwen.parts}
    do:
      cmd: sh pipelines/stage.sh qwen_adapt ${item}
      meta: {core_hours: 1.5}
      params:
        - qwen.tasks
        - qwen.adaptation
        - qwen.search
        - qwen.losses
        - qwen.parts
      deps:
        - results/digests/qwen_adapt
        - results/fingerprints/tasks.json
        - results/fingerprints/qwen.json
        - results/qwen_pretrain/model
        - results/qwen_search/runs.csv
      outs:
        - results/qwen_adapt/runs/${item}.csv: *kept

  wrong_token_search:
    cmd: sh pipelines/stage.sh wrong_token_search
    meta: {core_hours: 0.8}
    params:
      - wrong_token.model
      - wrong_token.tasks
      - wrong_token.adaptation
      - wrong_token.search
    deps:
      - results/digests/wrong_token_search
      - results/fingerprints/tasks.json
      - results/fingerprints/qwen.json
    outs:
      - results/wrong_token_search/runs.csv: *kept

  wrong_token:
    foreach: ${wrong_token.parts}
    do:
      cmd: sh pipelines/stage.sh wrong_token ${item}
      meta: {core_hours: 6.0}
      params:
        - wrong_token
      deps:
        - results/digests/wrong_token
        - results/fingerprints/tasks.json
        - results/fingerprints/qwen.json
        - results/wrong_token_search/runs.csv
      outs:
        - results/wrong_token/runs/${item}.csv: *kept

  conditioned:
    cmd: sh pipelines/stage.sh conditioned
    meta: {core_hours: 0.5}
    params:
      - conditioned
    deps:
      - results/digests/conditioned
      - results/fingerprints/tasks.json
      - results/fingerprints/compressarc.json
      - results/fingerprints/conditioned.json
    outs:
      - results/conditioned/check.csv: *kept
      - results/conditioned/weights.json: *kept

  ablation:
    cmd: sh pipelines/stage.sh ablation
    meta: {core_hours: 1.0}
    params:
      - ablation
    deps:
      - results/digests/ablation
      - results/fingerprints/tasks.json
      - results/fingerprints/compressarc.json
      - results/fingerprints/conditioned.json
    outs:
      - results/ablation/arms.csv: *kept
      - results/ablation/tasks.csv: *kept
      - results/ablation/solved.png: *kept

  search:
    cmd: sh pipelines/stage.sh search
    meta: {core_hours: 1.2}
    params:
      - search
    deps:
      - results/digests/search
      - results/fingerprints/tasks.json
      - results/fingerprints/search.json
    outs:
      - results/search/efforts.csv: *kept
      - results/search/design.csv: *kept
      - results/search/primitives.csv: *kept
      - results/search/made.csv: *kept
      - results/search/odds.csv: *kept

  ensemble:
    foreach: ${ensemble.arms}
    do:
      cmd: sh pipelines/stage.sh ensemble ${key}
      meta: {core_hours: 0.4}
      params:
        - ensemble.smallest
        - ensemble.effort
        - ensemble.arms.${key}
      deps:
        - results/digests/ensemble
        - results/fingerprints/tasks.json
        - results/fingerprints/compressarc.json
        - results/fingerprints/conditioned.json
        - results/fingerprints/search.json
        - results/fingerprints/ensemble.json
      outs:
        - results/ensemble/candidates/${key}.csv: *kept
        - results/ensemble/tasks/${key}.csv: *kept

  ensemble_fit:
    cmd: sh pipelines/stage.sh ensemble_fit
    params:
      - ensemble.arms
    deps:
      - results/digests/ensemble_fit
      - results/ensemble
      - packages
    outs:
      - results/ensemble_fit/weights.json: *kept
      - results/ensemble_fit/arms.csv: *kept

  ensemble_check:
    cmd: sh pipelines/stage.sh ensemble_check
    meta: {core_hours: 0.4}
    params:
      - ensemble_check
    deps:
      - results/digests/ensemble_check
      - results/fingerprints/tasks.json
      - results/fingerprints/compressarc.json
      - results/fingerprints/conditioned.json
      - results/fingerprints/search.json
      - results/fingerprints/ensemble.json
      - results/ensemble_fit/weights.json
    outs:
      - results/ensemble_check/efforts.csv: *kept
      - results/ensemble_check/calibration.csv: *kept
      - results/ensemble_check/check.png: *kept

  evaluation:
    foreach: ${evaluation.parts}
    do:
      cmd: sh pipelines/stage.sh evaluation ${key}
      meta: {core_hours: 3.3}
      params:
        - evaluation.effort
        - evaluation.sample_seed
        - evaluation.parts.${key}
      deps:
        - results/digests/evaluation
        - results/fingerprints/tasks.json
        - results/fingerprints/compressarc.json
        - results/fingerprints/conditioned.json
        - results/fingerprints/search.json
        - results/fingerprints/ensemble.json
        - results/ensemble_fit/weights.json
      outs:
        - results/evaluation/runs/${key}.csv: *kept
        - results/evaluation/attempts/${key}.json: *kept

  conceptarc:
    cmd: sh pipelines/stage.sh conceptarc
    meta: {core_hours: 1.1}
    params:
      - conceptarc
    deps:
      - results/digests/conceptarc
      - results/fingerprints/compressarc.json
      - results/fingerprints/conditioned.json
      - results/fingerprints/search.json
      - results/fingerprints/ensemble.json
      - results/ensemble_fit/weights.json
    outs:
      - results/conceptarc/runs.csv: *kept
      - results/conceptarc/attempts.json: *kept

  solvers:
    cmd: sh pipelines/stage.sh solvers
    params:
      - evaluation.parts
    deps:
      - results/digests/solvers
      - results/evaluation
      - results/conceptarc/runs.csv
      - pipelines/tables.py
      - packages/arc_diagnostics
      - packages/arc_tasks
    outs:
      - results/solvers: *kept

  claims:
    cmd: sh pipelines/stage.sh claims
    params:
      - claims
      - baseline.parts
      - checkpoints.parts
      - subspace.tasks
      - evolution.tasks
      - qwen.parts
      - wrong_token.parts
    deps:
      - results/baseline
      - results/checkpoints
      - results/subspace
      - results/quantise
      - results/evolution
      - results/trajectory
      - results/alignment
      - results/replica
      - results/qwen_pretrain
      - results/qwen_search
      - results/qwen_adapt
      - results/wrong_token_search
      - results/wrong_token
      - results/experiments
      - pipelines
      - packages/arc_diagnostics
      - packages/arc_tasks
    outs:
      - results/claims.json: *kept
      - results/solve_rates.csv: *kept
      - results/metrics.json: *kept

  report:
    cmd: sh pipelines/stage.sh report
    params:
      - claims
    deps:
      - results/claims.json
      - results/calibration
      - results/baseline
      - results/checkpoints
      - results/subspace
      - results/quantise
      - results/evolution
      - results/trajectory
      - results/alignment
      - results/replica
      - results/qwen_pretrain
      - results/qwen_search
      - results/qwen_adapt
      - results/wrong_token_search
      - results/wrong_token
      - results/experiments
      - pipelines
      - packages/arc_diagnostics
      - packages/arc_tasks
      - packages/arclab/tracking.py
    outs:
      - results/report.md: *kept
      - results/figures: *kept

metrics: # in the order of their columns
  - results/scores.json # every stage brings it up to date
  - results/metrics.json

plots:
  - results/search/efforts.csv:
      {title: Solved by the search, template: &linear pipelines/report/scatter.json, x: work, y: solved}
  - results/solve_rates.csv:
      {title: Solve rate on the training sample, template: *linear, x: step, y: [measured, published], y_label: solve rate}
  - results/trajectory/steps.csv: {title: Accuracy of the guess, template: *linear, x: step, y: cell_accuracy}
  - results/subspace/runs: {template: &log pipelines/report/log_scatter.json, x: cell_accuracy, y: score}
  - results/quantise/roundings: {template: *log, x: bits, y: score}
  - results/evolution/curves: {template: *log, x: passes, y: loss}
  - results/replica/runs.csv:
      {title: The automaton's runs, template: *linear, x: demonstration_changed_cells, y: test_changed_cells}
