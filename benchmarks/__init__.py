"""Seeded models, and the comparison of Tenon with ONNX Runtime and OpenVINO. Run `make bench`."""
