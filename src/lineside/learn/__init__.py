"""Estimators, searches, splits, metrics and the model file."""
