"""Reads an ONNX file as a graph. It needs `onnx`, so it is imported only for such a file."""
