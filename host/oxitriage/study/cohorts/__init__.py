"""Scores a table of children with one model."""
