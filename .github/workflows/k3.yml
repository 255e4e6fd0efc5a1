# Tunes on a SpacemiT K3 that RISE lends to open-source projects. The repository needs RISE's GitHub
# App. This has been rehearsed on an emulated board, and has not yet run on that runner.
name: k3

on:
  workflow_dispatch:
    inputs:
      kernels:
        description: Kernels to tune, such as f32_gemm or f16_*
        default: f32_*
      minutes:
        description: Minutes to tune for, up to 300
        type: number
        default: 120

permissions:
  contents: read

jobs:
  tune:
    # Without rva23, the runner has no RVV 1.0.
    runs-on: [ubuntu-24.04-riscv, rva23]
    timeout-minutes: 350
    env:
      KERNELS: ${{ inputs.kernels }}
      MINUTES: ${{ inputs.minutes }}
    steps:
      - uses: actions/checkout@v4

      - name: Install
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends gcc-14 libc6-dev ninja-build python3-venv
          /usr/bin/python3 -m venv .venv
          .venv/bin/pip install --quiet .
          echo "$PWD/.venv/bin" >>"$GITHUB_PATH"

      - name: Tune
        run: |
          mkdir measured
          rvvtune probe >measured/probe.txt
          rvvtune tune --kernel "$KERNELS" --budget "$((MINUTES * 60))" --results measured/results --out measured/out

      # What was measured is worth keeping even if some kernel has failed.
      - name: Report
        if: ${{ !cancelled() && hashFiles('measured/results/*.json') != '' }}
        run: |
          set -- --kernel "$KERNELS" --results measured/results
          for file in measured/results/*.json; do
            set -- "$@" --target "$(basename "$file" .json)"
          done
          rvvtune report "$@" --html measured/report.html
          rvvtune report "$@" --markdown >>"$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: measured
          path: measured
