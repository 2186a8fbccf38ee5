"""Puts tgrepd into other programs' settings, and takes it out. The `rg` stand-in loads this module."""
