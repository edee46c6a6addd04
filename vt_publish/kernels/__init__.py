"""Jupyter kernels, seen from outside: starting them, running code in them, and keeping them warm."""
