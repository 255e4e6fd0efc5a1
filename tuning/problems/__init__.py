"""Workloads, and the files that list them."""
