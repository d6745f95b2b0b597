# Each stage lists the params that it reads and the modules of `pipelines` that it imports. A costly stage
# depends on fingerprints in place of the packages. tests/pipelines/test_graph.py holds them to this, and
# docs/study.md describes the stages and their tables.
stages:
  fingerprints:
    cmd: python -m pipelines fingerprints
    deps:
      - pipelines/fingerprints.py
      - pipelines/params/section.py
      - pipelines/tables.py
      - packages
    outs: # kept, so that the stage can leave alone those that haven't moved
      - results/fingerprints/tasks.json: {cache: false, persist: true}
      - results/fingerprints/compressarc.json: {cache: false, persist: true}
      - results/fingerprints/conditioned.json: {cache: false, persist: true}
      - results/fingerprints/search.json: {cache: false, persist: true}
      - results/fingerprints/ensemble.json: {cache: false, persist: true}
      - results/fingerprints/automaton.json: {cache: false, persist: true}
      - results/fingerprints/qwen.json: {cache: false, persist: true}

  baseline:
    foreach: ${baseline.parts}
    do:
      cmd: python -m pipelines baseline ${key}
      params:
        - baseline.parts.${key}
        - baseline.sample_seed
        - baseline.seed
        - baseline.steps
        - baseline.milestones
        - baseline.eval_milestones
      deps:
        - tests/reference/published_training.json
        - pipelines/baseline.py
        - pipelines/params/baseline.py
        - pipelines/params/sample.py
        - pipelines/params/section.py
        - pipelines/measures.py
        - pipelines/tables.py
        - results/fingerprints/tasks.json
        - results/fingerprints/compressarc.json
      outs:
        - results/baseline/runs/${key}.csv: {cache: false}
        - results/baseline/milestones/${key}.csv: {cache: false}

  checkpoints:
    foreach: ${checkpoints.parts}
    do:
      cmd: python -m pipelines checkpoints ${item}
      params:
        - checkpoints.every
      deps:
        - results/baseline/runs/${item}.csv
        - pipelines/checkpoints.py
        - pipelines/params/checkpoints.py
        - pipelines/params/section.py
        - pipelines/measures.py
        - pipelines/tables.py
        - results/fingerprints/tasks.json
        - results/fingerprints/compressarc.json
      outs:
        - results/checkpoints/checkpoints/${item}.csv: {cache: false}

  subspace:
    foreach: ${subspace.tasks}
    do:
      cmd: python -m pipelines subspace ${item}
      params:
        - subspace.dimensions
        - subspace.learning_rate
        - subspace.seeds
        - subspace.steps
        - subspace.error_window
      deps:
        - pipelines/subspace.py
        - pipelines/params/subspace.py
        - pipelines/params/dimensions.py
        - pipelines/params/section.py
        - pipelines/measures.py
        - pipelines/tables.py
        - results/fingerprints/tasks.json
        - results/fingerprints/compressarc.json
      outs:
        - results/subspace/runs/${item}.csv: {cache: false}
        - results/subspace/cells/${item}.csv: {cache: false}

  quantise:
    foreach: ${subspace.tasks}
    do:
      cmd: python -m pipelines quantise ${item}
      params:
        - quantise
      deps:
        - results/subspace/runs/${item}.csv
        - pipelines/quantise.py
        - pipelines/params/quantise.py
        - pipelines/params/section.py
        - pipelines/measures.py
        - pipelines/tables.py
        - results/fingerprints/tasks.json
        - results/fingerprints/compressarc.json
      outs:
        - results/quantise/roundings/${item}.csv: {cache: false}

  evolution:
    foreach: ${evolution.tasks}
    do:
      cmd: python -m pipelines evolution ${item}
      params:
        - evolution.dimension
        - evolution.seed
        - evolution.population
        - evolution.generations
        - evolution.perturbations
        - evolution.learning_rates
        - evolution.adam_learning_rate
        - evolution.adam_steps
      deps:
        - pipelines/evolution.py
        - pipelines/params/evolution.py
        - pipelines/params/dimensions.py
        - pipelines/params/section.py
        - pipelines/measures.py
        - pipelines/tables.py
        - results/fingerprints/tasks.json
        - results/fingerprints/compressarc.json
      outs:
        - results/evolution/runs/${item}.csv: {cache: false}
        - results/evolution/curves/${item}.csv: {cache: false}

  trajectory:
    cmd: python -m pipelines trajectory
    params:
      - trajectory
    deps:
      - pipelines/trajectory.py
      - pipelines/params/trajectory.py
      - pipelines/params/dimensions.py
      - pipelines/params/section.py
      - pipelines/measures.py
      - pipelines/tables.py
      - results/fingerprints/tasks.json
      - results/fingerprints/compressarc.json
    outs:
      - results/trajectory/runs.csv: {cache: false}
      - results/trajectory/steps.csv: {cache: false}

  alignment:
    cmd: python -m pipelines alignment
    params:
      - alignment
    deps:
      - pipelines/alignment.py
      - pipelines/params/alignment.py
      - pipelines/params/section.py
      - pipelines/measures.py
      - pipelines/tables.py
      - results/fingerprints/tasks.json
      - results/fingerprints/compressarc.json
    outs:
      - results/alignment/sizes.csv: {cache: false}
      - results/alignment/pairs.csv: {cache: false}
      - results/alignment/nulls.csv: {cache: false}
      - results/alignment/runs.csv: {cache: false}

  replica:
    cmd: python -m pipelines replica
    params:
      - replica
    deps:
      - pipelines/replica.py
      - pipelines/params/replica.py
      - pipelines/params/section.py
      - pipelines/tables.py
      - results/fingerprints/tasks.json
      - results/fingerprints/automaton.json
    outs:
      - results/replica/search.csv: {cache: false}
      - results/replica/runs.csv: {cache: false}

  qwen_pretrain:
    cmd: python -m pipelines qwen_pretrain
    params:
      - qwen.tasks
      - qwen.start
      - qwen.shape
      - qwen.pretraining
    deps:
      - pipelines/qwen_pretrain.py
      - pipelines/qwen_tasks.py
      - pipelines/params/qwen.py
      - pipelines/params/section.py
      - pipelines/tables.py
      - results/fingerprints/tasks.json
      - results/fingerprints/qwen.json
    outs:
      - results/qwen_pretrain/model: {cache: false}
      - results/qwen_pretrain/run.csv: {cache: false}
      - results/qwen_pretrain/curve.csv: {cache: false}

  qwen_search:
    cmd: python -m pipelines qwen_search
    params:
      - qwen.tasks
      - qwen.adaptation
      - qwen.search
    deps:
      - results/qwen_pretrain/model
      - pipelines/qwen_search.py
      - pipelines/qwen_measures.py
      - pipelines/qwen_tasks.py
      - pipelines/params/qwen.py
      - pipelines/params/section.py
      - pipelines/tables.py
      - results/fingerprints/tasks.json
      - results/fingerprints/qwen.json
    outs:
      - results/qwen_search/runs.csv: {cache: false}

  qwen_adapt:
    foreach: ${qwen.parts}
    do:
      cmd: python -m pipelines qwen_adapt ${item}
      params:
        - qwen.tasks
        - qwen.adaptation
        - qwen.search
        - qwen.losses
        - qwen.parts
      deps:
        - results/qwen_pretrain/model
        - results/qwen_search/runs.csv
        - pipelines/qwen_adapt.py
        - pipelines/qwen_measures.py
        - pipelines/qwen_tasks.py
        - pipelines/params/qwen.py
        - pipelines/params/section.py
        - pipelines/tables.py
        - results/fingerprints/tasks.json
        - results/fingerprints/qwen.json
      outs:
        - results/qwen_adapt/runs/${item}.csv: {cache: false}

  conditioned:
    cmd: python -m pipelines conditioned
    params:
      - conditioned
    deps:
      - pipelines/conditioned.py
      - pipelines/params/conditioned.py
      - pipelines/params/section.py
      - pipelines/tables.py
      - results/fingerprints/tasks.json
      - results/fingerprints/compressarc.json
      - results/fingerprints/conditioned.json
    outs:
      - results/conditioned/check.csv: {cache: false}

  ablation:
    cmd: python -m pipelines ablation
    params:
      - ablation
    deps:
      - pipelines/ablation.py
      - pipelines/params/ablation.py
      - pipelines/params/section.py
      - pipelines/tables.py
      - results/fingerprints/tasks.json
      - results/fingerprints/compressarc.json
      - results/fingerprints/conditioned.json
    outs:
      - results/ablation/arms.csv: {cache: false}
      - results/ablation/tasks.csv: {cache: false}
      - results/ablation/solved.png: {cache: false}

  search:
    cmd: python -m pipelines search
    params:
      - search
    deps:
      - pipelines/search.py
      - pipelines/params/search.py
      - pipelines/params/section.py
      - pipelines/tables.py
      - results/fingerprints/tasks.json
      - results/fingerprints/search.json
    outs:
      - results/search/efforts.csv: {cache: false}
      - results/search/design.csv: {cache: false}
      - results/search/primitives.csv: {cache: false}

  ensemble:
    foreach: ${ensemble.arms}
    do:
      cmd: python -m pipelines ensemble ${key}
      params:
        - ensemble.smallest
        - ensemble.effort
        - ensemble.arms.${key}
      deps:
        - pipelines/ensemble.py
        - pipelines/params/ensemble.py
        - pipelines/params/section.py
        - pipelines/tables.py
        - results/fingerprints/tasks.json
        - results/fingerprints/compressarc.json
        - results/fingerprints/conditioned.json
        - results/fingerprints/search.json
        - results/fingerprints/ensemble.json
      outs:
        - results/ensemble/candidates/${key}.csv: {cache: false}
        - results/ensemble/tasks/${key}.csv: {cache: false}

  ensemble_fit:
    cmd: python -m pipelines ensemble_fit
    params:
      - ensemble.arms
    deps:
      - results/ensemble/candidates
      - results/ensemble/tasks
      - pipelines/ensemble_fit.py
      - pipelines/frames.py
      - pipelines/params/section.py
      - pipelines/tables.py
      - packages
    outs:
      - results/ensemble_fit/weights.json: {cache: false}
      - results/ensemble_fit/arms.csv: {cache: false}

  ensemble_check:
    cmd: python -m pipelines ensemble_check
    params:
      - ensemble_check
    deps:
      - results/ensemble_fit/weights.json
      - pipelines/ensemble_check.py
      - pipelines/params/ensemble.py
      - pipelines/params/section.py
      - pipelines/tables.py
      - results/fingerprints/tasks.json
      - results/fingerprints/compressarc.json
      - results/fingerprints/conditioned.json
      - results/fingerprints/search.json
      - results/fingerprints/ensemble.json
    outs:
      - results/ensemble_check/efforts.csv: {cache: false}
      - results/ensemble_check/calibration.csv: {cache: false}
      - results/ensemble_check/check.png: {cache: false}

  evaluation:
    foreach: ${evaluation.parts}
    do:
      cmd: python -m pipelines evaluation ${key}
      params:
        - evaluation.effort
        - evaluation.sample_seed
        - evaluation.parts.${key}
      deps:
        - results/ensemble_fit/weights.json
        - pipelines/evaluation.py
        - pipelines/params/evaluation.py
        - pipelines/params/sample.py
        - pipelines/params/section.py
        - pipelines/tables.py
        - results/fingerprints/tasks.json
        - results/fingerprints/compressarc.json
        - results/fingerprints/conditioned.json
        - results/fingerprints/search.json
        - results/fingerprints/ensemble.json
      outs:
        - results/evaluation/runs/${key}.csv: {cache: false}
        - results/evaluation/attempts/${key}.json: {cache: false}

  solvers:
    cmd: python -m pipelines solvers
    params:
      - evaluation.parts
    deps:
      - results/evaluation/runs
      - results/evaluation/attempts
      - pipelines/solvers.py
      - pipelines/frames.py
      - pipelines/params/section.py
      - pipelines/tables.py
      - packages/arc_diagnostics
      - packages/arc_tasks
    outs:
      - results/solvers: {cache: false}

  calibration:
    cmd: python -m pipelines calibration
    params:
      - claims.confidence
      - claims.resamples
      - claims.seed
      - baseline.parts
    deps:
      - results/baseline/runs
      - pipelines/calibration.py
      - pipelines/estimates.py
      - pipelines/frames.py
      - pipelines/params/claims.py
      - pipelines/params/section.py
      - pipelines/tables.py
      - packages/arc_diagnostics
      - packages/arc_tasks
    outs:
      - results/calibration/runs.csv: {cache: false}
      - results/calibration/fit.json: {cache: false}

  claims:
    cmd: python -m pipelines claims
    params:
      - claims
      - baseline.parts
      - checkpoints.parts
      - subspace.tasks
      - evolution.tasks
      - qwen.parts
    deps:
      - results/baseline/runs
      - results/baseline/milestones
      - results/checkpoints/checkpoints
      - results/subspace/runs
      - results/subspace/cells
      - results/quantise/roundings
      - results/evolution/runs
      - results/trajectory/runs.csv
      - results/alignment/sizes.csv
      - results/alignment/pairs.csv
      - results/alignment/nulls.csv
      - results/alignment/runs.csv
      - results/replica/runs.csv
      - results/qwen_pretrain/run.csv
      - results/qwen_search/runs.csv
      - results/qwen_adapt/runs
      - pipelines/claims
      - pipelines/estimates.py
      - pipelines/frames.py
      - pipelines/params/claims.py
      - pipelines/params/section.py
      - pipelines/tables.py
      - packages/arc_diagnostics
      - packages/arc_tasks
    outs:
      - results/claims.json: {cache: false}
      - results/solve_rates.csv: {cache: false}
    metrics:
      - results/metrics.json: {cache: false}

  report:
    cmd: python -m pipelines report
    params:
      - claims
    deps:
      - results/claims.json
      - results/calibration/fit.json
      - results/calibration/runs.csv
      - results/baseline/runs
      - results/baseline/milestones
      - results/checkpoints/checkpoints
      - results/subspace/runs
      - results/subspace/cells
      - results/quantise/roundings
      - results/evolution/runs
      - results/trajectory/runs.csv
      - results/alignment/sizes.csv
      - results/alignment/pairs.csv
      - results/alignment/nulls.csv
      - results/alignment/runs.csv
      - results/replica/runs.csv
      - results/qwen_pretrain/run.csv
      - results/qwen_search/runs.csv
      - results/qwen_adapt/runs
      - results/evolution/curves
      - results/trajectory/steps.csv
      - results/qwen_pretrain/curve.csv
      - pipelines/report
      - pipelines/claims
      - pipelines/estimates.py
      - pipelines/frames.py
      - pipelines/params/claims.py
      - pipelines/params/section.py
      - pipelines/tables.py
      - packages/arc_diagnostics
      - packages/arc_tasks
      - packages/arclab/tracking.py
    outs:
      - results/report.md: {cache: false}
      - results/figures: {cache: false}

plots:
  - results/search/efforts.csv: {title: Solved by the search, template: scatter, x: work, y: solved}
  - results/solve_rates.csv:
      {title: Solve rate on the training sample, x: step, y: [measured, published], y_label: solve rate}
  - results/trajectory/steps.csv: {title: Accuracy of the guess, template: scatter, x: step, y: cell_accuracy}
  - results/subspace/runs: {template: pipelines/log_scatter.json, x: cell_accuracy, y: score}
  - results/quantise/roundings: {template: pipelines/log_scatter.json, x: bits, y: score}
  - results/evolution/curves: {template: pipelines/log_scatter.json, x: passes, y: loss}
  - results/replica/runs.csv:
      {title: The automaton's runs, template: scatter, x: demonstration_changed_cells, y: test_changed_cells}
