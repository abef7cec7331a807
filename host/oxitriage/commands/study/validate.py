from pathlib import Path
from typing import Annotated, Any

import typer

from oxitriage.commands.options.models import (
    DECISION,
    AssumeNoOption,
    ColumnOption,
    PackOption,
    ScaleOption,
    SiteOption,
    UseOption,
    read_scales,
    site_settings,
)
from oxitriage.commands.options.output import JsonOption
from oxitriage.commands.options.tables import (
    CohortArgument,
    Decimal,
    DecimalOption,
    MappingOption,
    WhereOption,
)
from oxitriage.commands.options.workers import ClusterOption, CoresOption, choose_workers
from oxitriage.commands.study import options
from oxitriage.commands.study.cohort import read_cohort
from oxitriage.errors import BadInput
from oxitriage.study.outputs import Outputs
from oxitriage.terminal.clinical.model_choice import choose_model, choose_pack
from oxitriage_models import Model

_DECISION_OPTIONS = (
    *("file", "outcome", "model", "pack", "against_pack", "assume_no"),
    *("where", "mapping", "column", "decimal", "report", "as_json"),
)
_HARMLESS_OPTIONS = ("resamples", "seed", "cores", "cluster", "name")


def _thresholds(text: str | None) -> list[float]:
    try:
        items = [item.strip() for item in text.split(",")] if text else []
        return [float(item[:-1]) / 100 if item.endswith("%") else float(item) for item in items]
    except ValueError:
        raise BadInput(f"--thresholds {text!r} must be risks, such as 0.15,0.25.") from None


def _validate_decision(given: dict[str, Any]) -> None:
    from oxitriage_models.cohort_decision import decision_fields
    from oxitriage_models.iccm import ICCM, iccm_pack
    from oxitriage_study.decision_validation import validate_decision

    used = {name: value for name, value in given.items() if name in _DECISION_OPTIONS}
    if unused := [name for name, value in given.items() if value and name not in (*used, *_HARMLESS_OPTIONS)]:
        raise BadInput(
            f"--{unused[0].replace('_', '-')} is for a risk, and does not go with --model decision."
        )
    outputs = Outputs(used, given["as_json"], given["report"] and Path(given["report"]))
    pack = choose_pack(given["pack"] and Path(given["pack"]))
    others = [
        iccm_pack() if word == ICCM else choose_pack(Path(word)) for word in given["against_pack"] or [ICCM]
    ]
    cohort = read_cohort(
        Path(given["file"]),
        given["outcome"],
        where=given["where"],
        mapping=given["mapping"] and Path(given["mapping"]),
        decimal=given["decimal"] and Decimal(given["decimal"]),
        fields={name: field for each in (*others, pack) for name, field in decision_fields(each).items()},
        choices=given["column"],
    )
    outputs.deliver(validate_decision(cohort, pack, against=others, assume_no=given["assume_no"]))


def validate(
    context: typer.Context,
    file: CohortArgument,
    outcome: options.OutcomeOption,
    predictors: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Fit these: columns, rcs(a,3), factor(a), log(a), shunt(a), a*b."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="Or test this model as it stands, or the whole decision."),
    ] = None,
    risks: Annotated[str | None, typer.Option(metavar="COLUMN", help="Or test this column of risks.")] = None,
    against: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Compare with these predictors.")
    ] = None,
    against_model: Annotated[
        list[str] | None, typer.Option(metavar="NAME|FILE", help="Compare with this model.")
    ] = None,
    against_risks: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Compare with this column of risks.")
    ] = None,
    against_pack: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE|iccm", help="Compare the decision with this pack's. The default is iccm."),
    ] = None,
    assume_no: AssumeNoOption = False,
    percent: Annotated[
        bool, typer.Option("--percent", help="The columns of risks run from 0 to 100.")
    ] = False,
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
    by_site: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also leave out each site in turn.")
    ] = None,
    where: WhereOption = None,
    mapping: MappingOption = None,
    column: ColumnOption = None,
    pack: PackOption = None,
    fit: Annotated[str | None, typer.Option(help="Use this fit of the model alone.")] = None,
    scale: ScaleOption = None,
    site: SiteOption = None,
    use: UseOption = None,
    imputations: Annotated[
        int, typer.Option(min=0, help="Impute missing predictors so many times; 0 for complete cases.")
    ] = 0,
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
    """Measure how well a model, a list of predictors or a column of risks does on your patients."""
    from oxitriage_study import validation
    from oxitriage_study.patients import scoring
    from oxitriage_study.patients.subjects import RiskColumn

    if [predictors, model, risks].count(None) != 2:
        raise BadInput(
            "Give one of --predictors, --model and --risks. To compare, use --against, --against-model or "
            "--against-risks."
        )
    if model == DECISION:
        _validate_decision(context.params)
        return
    if against_pack or assume_no:
        raise BadInput("--against-pack and --assume-no go with --model decision.")
    if site and not (model and "sites" in choose_model(model, pack, {}).document):
        raise BadInput(f"--site names one of a model's sites. To test by the column {site}, use --by-site.")
    if model is None and (pack or fit or scale or use):
        raise BadInput("--pack, --fit, --scale and --use go with --model.")
    if out and predictors is None:
        raise BadInput("--out writes the model that --predictors fits.")
    outputs = Outputs(context.params, as_json, report, out)
    settings = {"fit": fit, "scales": read_scales(scale or []), **site_settings(site, use)}
    subject: validation.Subject = RiskColumn(risks, percent) if risks else predictors or ""
    if model is not None:
        subject = choose_model(model, pack, {key: value for key, value in settings.items() if value})
    others: list[validation.Subject] = [
        *(against or ()),
        *(choose_model(word, None, {}) for word in against_model or ()),
        *(RiskColumn(word, percent) for word in against_risks or ()),
    ]
    models = [candidate for candidate in (subject, *others) if isinstance(candidate, Model)]
    fields = {name: field for candidate in models for name, field in scoring.fields_of(candidate).items()}
    mentions = [predictors, *(against or ()), *(by or ()), time, by_site, risks, *(against_risks or ())]
    cohort = read_cohort(
        file,
        outcome,
        mentions=mentions,
        where=where,
        decimal=decimal,
        mapping=mapping,
        fields=fields,
        choices=column,
    )
    study = validation.validate(
        cohort,
        subject,
        against=others,
        thresholds=_thresholds(thresholds),
        subgroups=by or (),
        time=time,
        later_from=later_from,
        site=by_site,
        imputations=imputations,
        trusted=trust or (),
        resamples=resamples,
        seed=seed,
        workers=choose_workers(cores, cluster),
    )
    outputs.deliver_fitted(study, name)
