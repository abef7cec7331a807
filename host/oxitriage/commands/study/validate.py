from typing import Annotated

import typer

from oxitriage.commands.options.models import ColumnOption, PackOption, ScaleOption, read_scales
from oxitriage.commands.options.output import JsonOption
from oxitriage.commands.options.tables import DecimalOption
from oxitriage.commands.options.workers import ClusterOption, CoresOption, choose_workers
from oxitriage.commands.study import options
from oxitriage.commands.study.cohort import read_cohort
from oxitriage.errors import BadInput
from oxitriage.study.outputs import Outputs
from oxitriage.terminal.clinical.model_choice import choose_model
from oxitriage_models import Model


def _thresholds(text: str | None) -> list[float]:
    try:
        items = [item.strip() for item in text.split(",")] if text else []
        return [float(item[:-1]) / 100 if item.endswith("%") else float(item) for item in items]
    except ValueError:
        raise BadInput(f"--thresholds {text!r} must be risks, such as 0.15,0.25.") from None


def validate(
    context: typer.Context,
    file: options.CohortArgument,
    outcome: options.OutcomeOption,
    predictors: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Fit these: columns, rcs(a,3), factor(a), log(a), shunt(a), a*b."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Or test this model as it stands.")
    ] = None,
    against: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Compare with these predictors.")
    ] = None,
    against_model: Annotated[
        list[str] | None, typer.Option(metavar="NAME|FILE", help="Compare with this model.")
    ] = None,
    thresholds: Annotated[
        str | None, typer.Option(metavar="0.15,0.25", help="The risks to tabulate.")
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN[:CUTS]", help="Subgroups, as in sex or age_months:12,24."),
    ] = None,
    time: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also test on the last 20% by this date.")
    ] = None,
    later_from: options.LaterOption = None,
    site: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also leave out each site in turn.")
    ] = None,
    where: options.WhereOption = None,
    column: ColumnOption = None,
    pack: PackOption = None,
    fit: Annotated[str | None, typer.Option(help="Use this fit of the model alone.")] = None,
    scale: ScaleOption = None,
    trust: options.TrustOption = None,
    resamples: options.ResamplesOption = 200,
    seed: options.SeedOption = 0,
    cores: CoresOption = None,
    cluster: ClusterOption = None,
    decimal: DecimalOption = None,
    report: options.ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure how well a model, or a list of predictors, does on your patients."""
    from oxitriage_study import validation
    from oxitriage_study.patients import scoring

    if (predictors is None) == (model is None):
        raise BadInput(
            "Give either --predictors or --model. To compare the two, use --against or --against-model."
        )
    if model is None and (pack or fit or scale):
        raise BadInput("--pack, --fit and --scale go with --model.")
    outputs = Outputs(context.params, as_json, report)
    settings = {
        key: value for key, value in {"fit": fit, "scales": read_scales(scale or [])}.items() if value
    }
    subject = (predictors or "") if model is None else choose_model(model, pack, settings)
    others: list[Model | str] = [
        *(against or ()),
        *(choose_model(word, None, {}) for word in against_model or ()),
    ]
    models = [candidate for candidate in (subject, *others) if isinstance(candidate, Model)]
    fields = {name: field for candidate in models for name, field in scoring.fields_of(candidate).items()}
    mentions = [predictors, *(against or ()), *(by or ()), time, site]
    cohort = read_cohort(
        file, outcome, mentions=mentions, where=where, decimal=decimal, fields=fields, choices=column
    )
    study = validation.validate(
        cohort,
        subject,
        against=others,
        thresholds=_thresholds(thresholds),
        subgroups=by or (),
        time=time,
        later_from=later_from,
        site=site,
        trusted=trust or (),
        resamples=resamples,
        seed=seed,
        workers=choose_workers(cores, cluster),
    )
    outputs.deliver(study)
