"""Turns specs and Jinja2 templates into the C of each variant."""
