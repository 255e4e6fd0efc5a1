# Fails when the vendored kernels are not what the templates and results give. To use it in your
# project, copy it and install a pinned rvvtune instead of `.`. It needs no compiler and no board.
name: kernels

on: [push, pull_request]

permissions:
  contents: read

jobs:
  up-to-date:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install .
      - run: rvvtune emit --check

      - if: github.event_name == 'pull_request'
        uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - if: github.event_name == 'pull_request' && hashFiles('base/tuning/results/*.json') != ''
        run: rvvtune report --against base/tuning/results --max-slowdown 5 --markdown >>"$GITHUB_STEP_SUMMARY"
