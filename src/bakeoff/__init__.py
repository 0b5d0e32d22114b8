"""Fair comparison of machine-learning models on tables."""
