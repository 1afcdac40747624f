"""Findings and evaluations as plots, pages and sheets."""

# Only the worst findings get plots and sound, so that a page stays small and quick to write.
MOST_WITH_PLOTS = 80
MOST_WITH_SOUND = 500
MOST_LISTED = 3000
