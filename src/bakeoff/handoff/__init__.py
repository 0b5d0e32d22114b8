"""Handing a result on: scores for new rows, a model to serve, and a script that repeats the folds."""
