"""Labels, groups and times in, row positions out."""
