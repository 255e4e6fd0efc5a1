"""Runs programs here, under qemu or on a board, and keeps what has finished."""
