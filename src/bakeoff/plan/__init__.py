"""Step 1: the options with every guess filled in, the folds and the audits."""
