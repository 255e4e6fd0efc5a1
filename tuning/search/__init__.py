"""Orders the trials of variants, and chooses the winners."""
