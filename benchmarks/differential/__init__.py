"""Compares `trg` with ripgrep on generated trees, patterns and flags."""
