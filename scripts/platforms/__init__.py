"""What `scripts/check-platforms` runs."""
