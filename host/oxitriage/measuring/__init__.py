"""From a device's events to a spot check, and our recording format. No input or output."""
