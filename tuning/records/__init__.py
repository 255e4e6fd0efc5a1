"""Results and targets, as they are stored."""
