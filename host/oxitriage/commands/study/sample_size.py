import json
from typing import Annotated

import typer

from oxitriage.commands.options.output import JsonOption
from oxitriage.errors import BadInput


def sample_size(
    prevalence: Annotated[float, typer.Option(help="The expected share with the outcome, such as 0.15.")],
    auc: Annotated[float | None, typer.Option(help="The expected AUC.")] = None,
    parameters: Annotated[
        int | None, typer.Option(min=1, help="To develop a model: the coefficients of all its candidates.")
    ] = None,
    r2: Annotated[float | None, typer.Option(help="Or, to develop one, the expected Cox-Snell R².")] = None,
    as_json: JsonOption = False,
) -> None:
    """Plan a study: the patients needed to validate a model, or to develop one, by Riley's criteria."""
    from oxitriage.study.reports.fitted_model import sample_size_table
    from oxitriage.study.terminal import table_lines
    from oxitriage_study.results import plain
    from oxitriage_study.statistics.sample_size import r2_from_auc, to_develop, to_validate

    if auc is not None and r2 is None:
        if parameters:
            needed = to_develop(prevalence=prevalence, parameters=parameters, r2=r2_from_auc(prevalence, auc))
        else:
            needed = to_validate(prevalence=prevalence, auc=auc)
    elif r2 is not None and auc is None and parameters:
        needed = to_develop(prevalence=prevalence, parameters=parameters, r2=r2)
    else:
        raise BadInput(
            "Give --auc to validate a model. To develop one, give --parameters with --auc or --r2."
        )
    if as_json:
        print(json.dumps(plain(needed)))
    else:
        total = f"Enrol at least {needed.rows:,} patients, for {needed.events:,} events."
        print(*table_lines(sample_size_table(needed)), "", total, sep="\n")
