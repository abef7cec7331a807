"""Exports of a hub's visits for other tools. Each export streams, in constant memory."""
