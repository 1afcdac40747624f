"""Diagnosis of a bearing that stays in place, from its fault frequencies alone."""
