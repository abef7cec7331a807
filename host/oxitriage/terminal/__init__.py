"""A visit in a terminal: measuring, asking the questions, and showing the decision."""
