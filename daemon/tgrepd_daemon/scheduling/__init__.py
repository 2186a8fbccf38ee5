"""Which thread answers a request, and when."""
