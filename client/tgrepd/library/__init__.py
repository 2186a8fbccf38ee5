"""The Python clients, and how any client reaches or starts a daemon."""
