"""Turns C into harness programs."""
