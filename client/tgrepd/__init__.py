"""Indexed code search with the answers of ripgrep."""
