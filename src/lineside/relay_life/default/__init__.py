"""The default method: a blend of small models of wear, weighed on held-out units."""
