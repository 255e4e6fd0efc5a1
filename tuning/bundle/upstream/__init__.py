"""Micro-kernels as a contributor to XNNPACK would commit them."""
