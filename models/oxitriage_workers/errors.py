class NoCluster(ValueError):
    """The address leads to no Dask scheduler with workers."""


class WorkersLost(RuntimeError):
    """The processes or the cluster failed, through no fault of the data."""
