# Measures every claim again, and sets the figures beside the tracked ones. It commits nothing.
name: Full study

on: workflow_dispatch

permissions:
  contents: read

env:
  WANDB_API_KEY: ${{ secrets.WANDB_API_KEY }} # without one, W&B stays offline

jobs:
  measure:
    strategy:
      fail-fast: false
      matrix:
        # A stage that goes on from another's runs shares its machine.
        stages:
          - baseline checkpoints
          - subspace quantise
          - evolution trajectory alignment
          - replica
          - qwen_pretrain qwen_search qwen_adapt
          - conditioned ablation search
          - ensemble ensemble_check
          - evaluation
    runs-on: ubuntu-latest
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
      - run: make setup && echo "$PWD/.venv/bin" >> "$GITHUB_PATH"
      - name: Run the stages
        env:
          STAGES: ${{ matrix.stages }}
        run: |
          mkdir measured
          for stage in $STAGES; do
            dvc repro --force --single-item "$stage"
            cp -r "results/$stage" measured/
          done
      - uses: actions/upload-artifact@v7
        with:
          name: tables-${{ strategy.job-index }}
          path: measured

  report:
    needs: measure
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
      - run: make setup && echo "$PWD/.venv/bin" >> "$GITHUB_PATH"
      - uses: actions/download-artifact@v8
        with:
          pattern: tables-*
          path: results
          merge-multiple: true
      - name: Judge the claims
        run: |
          for stage in ensemble_fit solvers calibration claims report; do
            dvc repro --force --single-item "$stage"
          done
          dvc metrics diff --all --md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        with:
          name: results
          path: results
