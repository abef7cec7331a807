"""The test bench: known conditions through the whole chain, and a pass or fail sheet."""
