"""Turns a simplified graph into calls of kernels, on buffers whose layouts it chooses."""
