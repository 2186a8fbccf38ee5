"""What every part of a request uses: its job, the costs of work, and threads."""
