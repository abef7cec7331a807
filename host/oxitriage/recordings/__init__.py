"""Analysing recordings, ours and other devices' tables, and plotting them."""
