"""Spells ONNX's operators in the graph's own operations."""
