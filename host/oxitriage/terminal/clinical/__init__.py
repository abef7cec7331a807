"""The models at the command line: choosing one, reading a child, and printing a model card or a decision."""
