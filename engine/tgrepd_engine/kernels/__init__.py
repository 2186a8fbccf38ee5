"""Numba kernels. `loader` runs them; the modules that define them are imported only to compile."""
