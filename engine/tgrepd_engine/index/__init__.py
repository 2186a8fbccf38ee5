"""The block index, the table of files that it covers, and the search that runs on both."""
