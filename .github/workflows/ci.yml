name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  checks:
    name: Lint, types, reference outputs, tests and the quick profile
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2 # a pull request is checked as a merge, whose first parent is its base
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
      - run: .ci/run
      - name: Compare the metrics with the base's
        if: github.event_name == 'pull_request'
        run: .ci/compare HEAD^1 >> "$GITHUB_STEP_SUMMARY"
