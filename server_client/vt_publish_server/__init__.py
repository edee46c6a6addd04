"""The execution server: HTTP in front of the engine and its kernels."""
