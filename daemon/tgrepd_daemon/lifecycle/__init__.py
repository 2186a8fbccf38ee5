"""How a daemon starts, is found, logs and stops."""
