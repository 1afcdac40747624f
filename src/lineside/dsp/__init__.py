"""Pure functions on arrays. Time is the last axis."""
