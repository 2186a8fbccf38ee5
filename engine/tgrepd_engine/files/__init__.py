"""Which files a search covers: globs, ignore rules, types and the walk."""
