"""The methods' bodies, which the daemon and the fallback scan share."""
