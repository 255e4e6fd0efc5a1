"""./run bench: the speed of the emitted kernels beside their peers, a module for each family."""
