"""The search itself, shared by the daemon and the fallback scan. Start reading at `search/pipeline.py`."""
