"""Renders results as the C that ships, and keeps a folder of it up to date."""
