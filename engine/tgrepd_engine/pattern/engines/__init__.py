"""The regex engines that run a tree. Start at `matcher.py`."""
