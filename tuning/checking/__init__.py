"""Checks variants and stored winners, on the machines at hand."""
