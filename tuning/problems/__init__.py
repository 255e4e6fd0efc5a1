"""Workloads, and the files that list them: batches and models."""
