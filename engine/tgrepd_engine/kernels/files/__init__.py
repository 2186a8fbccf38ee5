"""Kernels over paths: opening, `stat`, and choosing among a catalogue's entries."""
