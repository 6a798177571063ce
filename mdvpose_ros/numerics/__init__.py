"""What does the arithmetic: Numba kernels, the algebra that they share, and ONNX Runtime."""
