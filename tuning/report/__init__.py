"""Shows results as tables, comparisons and a page."""
