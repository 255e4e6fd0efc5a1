# The three targets of .ci/run, side by side. ./run installs what each needs.
name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  run:
    name: ${{ matrix.target }}
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - target: test
            options: --init
          - target: lint
            options: --init
          # debootstrap mounts /proc while it sets up Debian 13's GCC and qemu.
          - target: test-full
            options: --init --cap-add SYS_ADMIN --security-opt apparmor=unconfined
    container:
      image: debian:12
      options: ${{ matrix.options }}
    steps:
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends bzip2 ca-certificates curl git
      - uses: actions/checkout@v4
      - name: Install micromamba, which fetches llama.cpp
        if: matrix.target == 'test-full'
        shell: bash
        run: |
          curl -fsSL https://conda.anaconda.org/conda-forge/linux-64/micromamba-2.9.0-0.tar.bz2 |
            tar -xj -C /usr/local bin/micromamba
      - run: ./run ${{ matrix.target }}
