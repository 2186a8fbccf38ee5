"""From a file's bytes to the text that is searched, and from that to lines."""
