"""Metrics, computed from stored predictions."""
