"""Bytes to events for every device. This file imports nothing, since the phone takes only some modules."""
