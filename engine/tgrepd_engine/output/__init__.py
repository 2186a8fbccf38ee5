"""Turns hits into pages of data and printed text."""
