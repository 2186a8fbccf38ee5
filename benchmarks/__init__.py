"""Benchmarks. `python -m benchmarks TREE` runs the matrix against ripgrep."""
