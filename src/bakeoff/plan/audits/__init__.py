"""What is checked before any fit, on development rows only: one kind of fault in each file."""
