"""Builds, checks and times variants, keeps the results, and emits the bundle."""
