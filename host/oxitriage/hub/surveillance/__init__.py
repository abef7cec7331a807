"""Where to look. Only `alerts` reads the database: the statistics take arrays."""
