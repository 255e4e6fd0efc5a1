"""Reads the layers of an ONNX file. Only this package imports `onnx` and numpy."""
