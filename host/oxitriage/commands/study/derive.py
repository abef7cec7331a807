"""`oxitriage study derive`: a new model, by the method of one of the five papers."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from oxitriage.commands.options.models import ColumnOption
from oxitriage.commands.options.output import JsonOption
from oxitriage.commands.options.tables import (
    CohortArgument,
    DecimalOption,
    MappingOption,
    WhereOption,
    mark_of,
)
from oxitriage.commands.options.workers import ClusterOption, CoresOption, choose_workers
from oxitriage.commands.study import options
from oxitriage.commands.study.cohort import read_cohort
from oxitriage.study.outputs import Outputs
from oxitriage.terminal.clinical.model_choice import choose_model

app = typer.Typer(name="derive", help="Make a new model, by one paper's method.", no_args_is_help=True)

CandidatesOption = Annotated[
    str | None,
    typer.Option("--predictors", metavar="A,B", help="The candidates. By default, every other column."),
]
ExcludeOption = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B*", help="Leave out these candidates; * stands for any letters."),
]


def _patterns(arguments: list[str] | None) -> list[str]:
    from oxitriage_study.patients.predictors import split_list

    return [pattern for argument in arguments or () for pattern in split_list(argument)]


@app.command()
def raihana(
    context: typer.Context,
    file: CohortArgument,
    outcome: options.OutcomeOption,
    candidates: CandidatesOption = None,
    exclude: ExcludeOption = None,
    criterion: Annotated[Literal["bic", "aic"], typer.Option(help="What the steps lower.")] = "bic",
    spo2: Annotated[
        str, typer.Option(metavar="COLUMN", help="The candidate that enters as the shunt.")
    ] = "spo2_pct",
    added: Annotated[
        str | None, typer.Option(metavar="A", help="Tell NRI and IDI for this candidate.")
    ] = None,
    threshold: Annotated[float, typer.Option(help="The risk at which NRI is told.")] = 0.25,
    where: WhereOption = None,
    mapping: MappingOption = None,
    trust: options.TrustOption = None,
    resamples: options.ResamplesOption = 200,
    seed: options.SeedOption = 0,
    cores: CoresOption = None,
    cluster: ClusterOption = None,
    decimal: DecimalOption = None,
    out: options.OutOption = None,
    name: options.NameOption = "local",
    report: options.ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Screen, select stepwise (again in every resample), and compare with the LASSO."""
    from oxitriage_study.derivation.raihana import derive_raihana

    outputs = Outputs(context.params, as_json, report, out)
    study = derive_raihana(
        read_cohort(file, outcome, mentions=[candidates], where=where, decimal=decimal, mapping=mapping),
        candidates,
        exclude=_patterns(exclude),
        criterion=criterion,
        spo2=spo2,
        added=added,
        threshold=threshold,
        trusted=trust or (),
        resamples=resamples,
        seed=seed,
        workers=choose_workers(cores, cluster),
    )
    outputs.deliver_fitted(study, name)


@app.command()
def ahmed(
    context: typer.Context,
    file: CohortArgument,
    outcome: options.OutcomeOption,
    candidates: CandidatesOption = None,
    exclude: ExcludeOption = None,
    size: Annotated[
        int | None, typer.Option(help="Keep so many. By default, the fewest near the best AUC.")
    ] = None,
    trees: Annotated[int, typer.Option(help="In the forest that ranks.")] = 1000,
    repeats: Annotated[int, typer.Option(help="Splits into 80% and 20%.")] = 100,
    forest_repeats: Annotated[int, typer.Option(help="Those that also rank again and fit forests.")] = 10,
    where: WhereOption = None,
    mapping: MappingOption = None,
    trust: options.TrustOption = None,
    seed: options.SeedOption = 0,
    cores: CoresOption = None,
    cluster: ClusterOption = None,
    decimal: DecimalOption = None,
    out: options.OutOption = None,
    name: options.NameOption = "local",
    report: options.ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rank by a random forest, then cross-validate by number of predictors."""
    from oxitriage_study.derivation.ahmed import derive_ahmed

    outputs = Outputs(context.params, as_json, report, out)
    study = derive_ahmed(
        read_cohort(file, outcome, mentions=[candidates], where=where, decimal=decimal, mapping=mapping),
        candidates,
        exclude=_patterns(exclude),
        size=size,
        trees=trees,
        repeats=repeats,
        forest_repeats=forest_repeats,
        trusted=trust or (),
        seed=seed,
        workers=choose_workers(cores, cluster),
    )
    outputs.deliver_fitted(study, name)


@app.command()
def colubri(
    context: typer.Context,
    file: CohortArgument,
    outcome: options.OutcomeOption,
    candidates: CandidatesOption = None,
    exclude: ExcludeOption = None,
    imputations: Annotated[int, typer.Option(help="Completed copies of the cohort.")] = 100,
    keep_all: Annotated[bool, typer.Option("--keep-all", help="Keep what the elastic net drops.")] = False,
    where: WhereOption = None,
    mapping: MappingOption = None,
    trust: options.TrustOption = None,
    resamples: options.ResamplesOption = 200,
    seed: options.SeedOption = 0,
    cores: CoresOption = None,
    cluster: ClusterOption = None,
    decimal: DecimalOption = None,
    out: options.OutOption = None,
    name: options.NameOption = "local",
    report: options.ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Impute the gaps, choose by the elastic net, and pool. Name a spline as rcs(age,3)."""
    from oxitriage_study.derivation.colubri import derive_colubri

    outputs = Outputs(context.params, as_json, report, out)
    study = derive_colubri(
        read_cohort(file, outcome, mentions=[candidates], where=where, decimal=decimal, mapping=mapping),
        candidates,
        exclude=_patterns(exclude),
        imputations=imputations,
        select=not keep_all,
        trusted=trust or (),
        resamples=resamples,
        seed=seed,
        workers=choose_workers(cores, cluster),
    )
    outputs.deliver_fitted(study, name)


@app.command()
def brintz(
    context: typer.Context,
    file: CohortArgument,
    outcome: options.OutcomeOption = "viral",
    same_outcome: options.SameOutcomeOption = False,
    weather: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A row a day: date, temp_c, rain_mm.")
    ] = None,
    name: Annotated[str, typer.Option(help="The new site's name.")] = "local",
    model: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="The model to add it to.")
    ] = "diarrhoea-viral",
    time: options.TimeOption = None,
    later_from: options.LaterOption = None,
    where: WhereOption = None,
    mapping: MappingOption = None,
    column: ColumnOption = None,
    decimal: DecimalOption = None,
    out: options.OutOption = None,
    report: options.ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fit a new site's history, season and climate for the post-test odds of viral diarrhoea."""
    from oxitriage.study.table_columns import TableColumns
    from oxitriage_study.derivation.brintz import derive_brintz
    from oxitriage_study.patients import scoring

    outputs, old = Outputs(context.params, as_json, report, out), choose_model(model, None, {})
    fields = scoring.fields_of(old)
    study = derive_brintz(
        read_cohort(
            file,
            outcome,
            mentions=[time],
            where=where,
            decimal=decimal,
            mapping=mapping,
            fields=fields,
            choices=column,
        ),
        weather and TableColumns(weather, expect=["date"], decimal=mark_of(decimal)),
        weather_where=where or (),
        site=name,
        model=old,
        time=time or "date",
        later_from=later_from,
        same_outcome=same_outcome,
    )
    outputs.deliver(study, study.document, study.objection)


@app.command()
def taneja(
    context: typer.Context,
    file: CohortArgument,
    outcome: options.OutcomeOption = "malaria",
    same_outcome: options.SameOutcomeOption = False,
    test_cost: Annotated[float, typer.Option(help="In any one currency.")] = 0.6,
    treatment_cost: float = 1,
    missed_cost: Annotated[float, typer.Option(help="Of a case that goes untreated.")] = 16,
    folds: int = 10,
    trees: Annotated[int, typer.Option(help="In the forest.")] = 200,
    where: WhereOption = None,
    mapping: MappingOption = None,
    column: ColumnOption = None,
    seed: options.SeedOption = 0,
    cores: CoresOption = None,
    cluster: ClusterOption = None,
    decimal: DecimalOption = None,
    out: options.OutOption = None,
    report: options.ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fit both malaria networks, test them against a regression and a forest, and vary the costs."""
    from oxitriage_models.malaria import Costs
    from oxitriage_study.derivation.taneja import derive_taneja, network_fields

    outputs = Outputs(context.params, as_json, report, out)
    study = derive_taneja(
        read_cohort(
            file,
            outcome,
            where=where,
            decimal=decimal,
            mapping=mapping,
            fields=network_fields(),
            choices=column,
        ),
        prices=Costs(test_cost, treatment_cost, missed_cost),
        same_outcome=same_outcome,
        folds=folds,
        trees=trees,
        seed=seed,
        workers=choose_workers(cores, cluster),
    )
    outputs.deliver(study, study.document, study.objection)
