"""The options that choose where parallel work runs."""

from typing import TYPE_CHECKING, Annotated

import typer

from oxitriage.errors import BadInput

if TYPE_CHECKING:
    from oxitriage_workers.pool import Workers

CoresOption = Annotated[int | None, typer.Option(min=1, max=1024, help="Use so many cores, and not all.")]
ClusterOption = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Send the work, with the patients' data, to this Dask scheduler."),
]


def choose_workers(cores: int | None, cluster: str | None) -> "Workers":
    from oxitriage.progress import Progress
    from oxitriage_workers.pool import Workers

    if cores and cluster:
        raise BadInput("Give either --cores or --cluster.")
    return Workers(cores, cluster, Progress())
