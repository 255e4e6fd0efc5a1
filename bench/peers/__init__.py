"""Other libraries and compilers, beside our kernels."""
