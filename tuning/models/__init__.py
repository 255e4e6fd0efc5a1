"""Reads ONNX and GGUF models, maps their layers to kernels, reports times, and compiles ONNX."""
