from typing import Annotated, Literal

import typer

from oxitriage.commands.options.models import ColumnOption, ScaleOption, read_scales
from oxitriage.commands.options.output import JsonOption
from oxitriage.commands.options.tables import CohortArgument, DecimalOption, MappingOption, WhereOption
from oxitriage.commands.study import options
from oxitriage.commands.study.cohort import read_cohort
from oxitriage.errors import BadInput
from oxitriage.study.outputs import Outputs
from oxitriage.terminal.clinical.model_choice import choose_model


def _by_threshold(arguments: list[str] | None, option: str) -> dict[str, float]:
    """Parse NAME=VALUE arguments. A value with no name applies to the `refer` threshold."""
    try:
        parts = [argument.rpartition("=") for argument in arguments or ()]
        return {name.strip() or "refer": float(value) for name, _, value in parts}
    except ValueError:
        raise BadInput(f"{option} takes a threshold's name and a number, as in refer=0.8.") from None


def recalibrate(
    context: typer.Context,
    file: CohortArgument,
    outcome: options.OutcomeOption,
    model: Annotated[str, typer.Option(metavar="NAME|FILE", help="The model to update.")] = "admission",
    same_outcome: options.SameOutcomeOption = False,
    update: Annotated[
        Literal["intercept", "slope", "all"],
        typer.Option(help="The intercept; with the slope; or every term."),
    ] = "intercept",
    sensitivity: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=SHARE", help="Set a threshold by sensitivity, as in refer=0.8."),
    ] = None,
    cost: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=RATIO", help="Or by how many needless referrals a miss is worth, as in refer=5."
        ),
    ] = None,
    threshold: Annotated[
        list[str] | None, typer.Option(metavar="NAME=RISK", help="Or outright, as in refer=0.2.")
    ] = None,
    time: options.TimeOption = None,
    later_from: options.LaterOption = None,
    folds: Annotated[
        int | None, typer.Option(help="Check by cross-validation, which is the default with no dates (10).")
    ] = None,
    seed: options.SeedOption = 0,
    where: WhereOption = None,
    mapping: MappingOption = None,
    column: ColumnOption = None,
    scale: ScaleOption = None,
    decimal: DecimalOption = None,
    out: options.OutOption = None,
    report: options.ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Update a model, check it on your last 30% of patients or by cross-validation, and write its file."""
    import oxitriage_study
    from oxitriage_study.patients import scoring

    outputs, old = Outputs(context.params, as_json, report, out), choose_model(model, None, {})
    fields = scoring.fields_of(old)
    cohort = read_cohort(
        file,
        outcome,
        mentions=[time],
        where=where,
        decimal=decimal,
        mapping=mapping,
        fields=fields,
        choices=column,
    )
    study = oxitriage_study.recalibrate(
        cohort,
        old,
        update=update,
        time=time,
        later_from=later_from,
        sensitivity=_by_threshold(sensitivity, "--sensitivity"),
        cost=_by_threshold(cost, "--cost"),
        threshold=_by_threshold(threshold, "--threshold"),
        scales=read_scales(scale or []),
        same_outcome=same_outcome,
        folds=folds,
        seed=seed,
    )
    outputs.deliver(study, study.document, study.objection)
