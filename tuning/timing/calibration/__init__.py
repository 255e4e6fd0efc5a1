"""Infers the figures of a core from the times of small benchmarks."""
