"""Runs independent tasks in threads, in processes or on a Dask cluster, for studies and batch analysis."""
