"""Reading files, the kind of each column, and the target."""
