"""Workloads, and the batch files that list them."""
