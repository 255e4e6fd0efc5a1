"""Reads ONNX and GGUF models, maps their layers to kernels, and reports their times."""
