"""Children's data in the hub: intake, visits, recordings, follow-up, counts and erasure."""
