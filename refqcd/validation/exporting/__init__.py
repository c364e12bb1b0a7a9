"""Writing case folders for someone else's code to fill in."""
