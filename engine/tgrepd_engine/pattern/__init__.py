"""From pattern text to a tree, and from the tree to a matcher."""
