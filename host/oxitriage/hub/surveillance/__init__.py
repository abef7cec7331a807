"""Where to look. Only `queries` reads the database: the statistics take arrays."""
