import json
from pathlib import Path
from typing import Annotated

import typer

from oxitriage.commands.options.output import JsonOption
from oxitriage.commands.options.workers import ClusterOption, CoresOption, choose_workers
from oxitriage.commands.study import options


def reproduce(
    folder: Annotated[
        Path, typer.Argument(help="Holds gems_core.csv, gems_weather.csv and kgh_patients.csv.")
    ],
    iterations: Annotated[int, typer.Option(help="Simulated cohorts for Brintz's Table 4.")] = 100,
    resamples: options.ResamplesOption = 200,
    seed: options.SeedOption = 0,
    cores: CoresOption = None,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rerun what public data allows of the papers, and print each figure beside the paper's."""
    import oxitriage_study
    from oxitriage.study.blocks import Table, figure
    from oxitriage.study.terminal import table_lines
    from oxitriage_study.results import plain

    workers = choose_workers(cores, cluster)
    reruns = oxitriage_study.reproduce(
        folder, iterations=iterations, resamples=resamples, seed=seed, workers=workers
    )
    if as_json:
        print(json.dumps({"reruns": plain(reruns)}))
        return
    for rerun in reruns:
        rows = [
            (
                result.name,
                f"{result.published:,g}",
                figure(result.ours, "," if isinstance(result.ours, int) else ".3f"),
            )
            for result in rerun.figures
        ]
        header = ("", "Paper" if rerun.same_data else "Paper, other patients", "Ours")
        print(*table_lines(Table(rerun.title, header, rows, rerun.note)), "", sep="\n")
