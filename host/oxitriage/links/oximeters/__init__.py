"""Other makers' oximeters. The decoders take bytes and give events, and touch no port or clock."""
