"""Installed as the board's /main.py, which MicroPython runs at every boot."""

import gc

# Collect garbage often while importing, or it fragments the heap.
gc.threshold(4096)

from oxitriage_probe.probe import Probe  # noqa: E402

probe = Probe()
gc.threshold(-1)
probe.run()
