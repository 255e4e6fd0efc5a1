"""Finds where one variant's cycles go, for `rvvtune explain`."""
