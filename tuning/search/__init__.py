"""Checks variants, orders their trials, and chooses the winners."""
