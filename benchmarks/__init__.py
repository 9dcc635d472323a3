"""Seeded models, and the comparison of Tenon's speed with ONNX Runtime's. Run `make bench`."""
