"""Trains the networks of `oxitriage_signal`. Not part of the wheel: see docs/engineer/signal.md."""
