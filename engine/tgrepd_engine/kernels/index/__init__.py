"""Kernels that build segments and find candidate blocks in them."""
