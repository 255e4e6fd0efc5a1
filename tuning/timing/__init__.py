"""Times variants on a board, or estimates their cycles."""
