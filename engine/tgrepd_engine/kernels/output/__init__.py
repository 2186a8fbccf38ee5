"""Kernels that write hits out."""
