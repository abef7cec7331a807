"""Preparing a pack from the programme's own visits: its preview, and recalibration."""
