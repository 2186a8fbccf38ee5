"""The per-workspace daemon: socket server, watcher, lifecycle and log."""
