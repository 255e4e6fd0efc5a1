"""Writes a model's steps as C, with a plan of its memory and a file of its weights."""
