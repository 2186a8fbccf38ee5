"""Kernels that plan a pattern and match it in a text."""
