"""What client and daemon say to each other. This module imports nothing, because `trg` loads it."""

VERSION = "0.1.0"
PROTOCOL = 1
STATE_DIRECTORY = ".tgrepd"
