"""The matrix: every class of query, through every interface, beside ripgrep."""
