"""One search, from a pattern and a snapshot to hits. Start at `pipeline.py`."""
