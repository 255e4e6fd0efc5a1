"""Checks a compiled model against ONNX Runtime."""
