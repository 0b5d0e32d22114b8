"""Models, the preparation that is fitted with them, and their convergence."""
