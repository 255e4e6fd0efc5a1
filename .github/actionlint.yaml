self-hosted-runner:
  labels: [ubuntu-24.04-riscv, rva23]
