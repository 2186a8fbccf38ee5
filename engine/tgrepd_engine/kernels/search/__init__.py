"""Kernels that turn candidate blocks into hits."""
