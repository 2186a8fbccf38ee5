"""The `trg` command: flags in, ripgrep's output and exit code out. Start at `run.py`."""
