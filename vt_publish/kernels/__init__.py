"""Jupyter kernels, seen from outside: starting them, running code in them, keeping them warm."""
