"""What differs between operating systems. This module imports nothing, because `trg` loads it."""
