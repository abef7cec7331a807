"""A hub's visits in the forms that other tools read. Each export streams, so its memory stays flat."""
