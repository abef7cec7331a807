"""The study toolkit on files: reading or scoring a cohort, and reporting a result."""
