"""The verbs, written once for every asset."""
