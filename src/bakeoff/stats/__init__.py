"""Arrays in, numbers out: paired tests, the bootstrap and power."""
