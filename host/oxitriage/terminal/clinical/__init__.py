"""The models at the command line: choosing one, reading a child, and telling a card or a decision."""
