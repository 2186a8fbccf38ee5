"""The index of content: segments of block signatures, and their store. It knows no path."""
