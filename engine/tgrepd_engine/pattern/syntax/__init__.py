"""From a pattern's text to its tree."""
