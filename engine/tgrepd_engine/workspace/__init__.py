"""Paths and freshness: which files a workspace has just now. Start at `snapshot.py`."""
