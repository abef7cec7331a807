"""The technician's tools: flashing, commissioning, calibrating and bench-testing probes."""
