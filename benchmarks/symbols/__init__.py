"""Measures how well `grep` puts a definition first. See docs/symbols.md."""
