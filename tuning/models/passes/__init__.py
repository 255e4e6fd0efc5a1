"""Small passes over a graph, which join its nodes into what the kernels do in one call."""
