"""Reads the layers of a GGUF file, in pure Python."""
