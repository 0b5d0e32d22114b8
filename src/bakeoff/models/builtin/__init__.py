"""One file for each built-in model: its settings, its search space and how it stops early."""
