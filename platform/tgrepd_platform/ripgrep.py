"""Where ripgrep's own behaviour depends on the system."""

import sys

# It never maps a file on macOS, and that changes where it looks for a NUL.
RIPGREP_MAPS_FILES = sys.platform != "darwin"
