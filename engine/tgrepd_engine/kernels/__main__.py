"""Compiles the kernels ahead of their first use, as for an image: `python -m tgrepd_engine.kernels`."""

from tgrepd_engine.kernels.loader import compile_kernels

compile_kernels()
