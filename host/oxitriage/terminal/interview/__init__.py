"""Asks about one child in a terminal. The questions go to stderr, so that stdout holds only the result."""
