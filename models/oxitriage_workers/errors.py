class NoCluster(ValueError):
    """The address leads to no Dask scheduler with workers."""


class WorkersLost(RuntimeError):
    """A worker process or the cluster failed. The data is not at fault."""
