import os

# The text report wraps to this width where it is set, and tests look for whole sentences in it.
os.environ.pop("COLUMNS", None)
