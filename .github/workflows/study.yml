# Measures every claim again, and sets the figures beside the tracked ones. It commits nothing.
name: Full study

on: workflow_dispatch

permissions:
  contents: read

env:
  WANDB_API_KEY: ${{ secrets.WANDB_API_KEY }} # used only if params.yaml has `upload: true`

jobs:
  measure:
    strategy:
      fail-fast: false
      matrix:
        # A stage that goes on from another's runs shares its machine. The baseline is too long for one job.
        stages:
          - baseline@train-1 baseline@train-2 baseline@train-3 checkpoints
          - baseline@eval-1 baseline@eval-2 baseline@eval-3 baseline@eval-4 baseline@eval-5
          - baseline@eval-6 baseline@eval-7 baseline@eval-8 baseline@eval-9 baseline@eval-10
          - baseline@eval-11 baseline@eval-12 baseline@eval-13 baseline@eval-14 baseline@eval-15
          - baseline@eval-16 baseline@eval-17 baseline@eval-18 baseline@eval-19 baseline@eval-20
          - subspace quantise
          - evolution trajectory alignment
          - replica
          - qwen_pretrain qwen_search qwen_adapt
          - conditioned ablation search
          - ensemble ensemble_check
          - evaluation
          - conceptarc
    runs-on: ubuntu-latest
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
      - run: make setup && echo "$PWD/.venv/bin" >> "$GITHUB_PATH"
      - if: matrix.stages == 'conceptarc'
        run: git clone --depth 1 https://github.com/victorvikram/ConceptARC ~/ConceptARC
      - name: Run the stages
        env:
          STAGES: ${{ matrix.stages }}
        run: |
          mkdir measured && touch started
          for stage in $STAGES; do
            dvc repro --force --single-item "$stage"
          done
          # Only what this job wrote: its copy of another job's table would replace the new one.
          cd results && find . -type f -newer ../started -exec cp --parents -t ../measured {} +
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
