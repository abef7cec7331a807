"""`oxitriage score`: a model's risk, or the whole decision, for every row of a table."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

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
from oxitriage.commands.options.tables import (
    CohortArgument,
    DecimalOption,
    MappingOption,
    WhereOption,
    mark_of,
)
from oxitriage.errors import BadInput
from oxitriage.files.output import Output
from oxitriage.plurals import counted
from oxitriage.terminal.clinical.model_choice import choose_model, choose_pack

app = typer.Typer()


@app.command()
def score(
    name: Annotated[str, typer.Argument(metavar="MODEL", help="A model's name or file, or decision.")],
    cohort: CohortArgument,
    mapping: MappingOption = None,
    column: ColumnOption = None,
    where: WhereOption = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write to this file.")] = None,
    pack_file: PackOption = None,
    fit: Annotated[str | None, typer.Option(help="Use this fit alone, such as minimal for ebola.")] = None,
    recalibration: Annotated[
        str | None, typer.Option(help="One that the model holds, such as kilifi.")
    ] = None,
    scale: ScaleOption = None,
    site: SiteOption = None,
    use: UseOption = None,
    assume_no: AssumeNoOption = False,
    decimal: DecimalOption = None,
) -> None:
    """Print the table as CSV with each row's risk, or with its action, urgency and reasons."""
    from oxitriage.study.cohorts import deciding
    from oxitriage.study.cohorts.columns import (
        assumptions,
        bind,
        fields_for,
        read_choices,
        require_enough,
        spellings,
    )
    from oxitriage.study.cohorts.mapping import open_cohort
    from oxitriage.study.cohorts.scoring import score_table
    from oxitriage_models.cohort_decision import absent_signs, decision_fields

    settings = {
        "fit": fit,
        "recalibration": recalibration,
        "scales": read_scales(scale or []),
        **site_settings(site, use),
    }
    settings = {key: setting for key, setting in settings.items() if setting}
    if name == DECISION:
        if settings:
            raise BadInput("The decision takes its models' settings from --pack, and no others.")
        pack = choose_pack(pack_file)
        fields = decision_fields(pack)
    else:
        if assume_no:
            raise BadInput("--assume-no goes with `score decision`.")
        model = choose_model(name, pack_file, settings)
        fields = fields_for(model)
    chosen = read_choices(column or (), fields)
    if where:
        from oxitriage.study.table_columns import TableColumns

        columns = TableColumns(
            cohort,
            expect=where,
            fields=fields,
            choices=column or (),
            decimal=mark_of(decimal),
            mapping=mapping,
        )
        table, chosen_from = columns.table_where(where), f" --where chose them from {columns.rows:,}."
    else:
        expected = [spelling for field in fields.values() for spelling in spellings(field)]
        expected += [word for word, _ in chosen.values()]
        table, _ = open_cohort(cohort, mapping, fields=fields, expect=expected, decimal=mark_of(decimal))
        chosen_from = ""
    bindings = bind(table, fields, chosen)
    if name == DECISION:
        assumed_no = absent_signs(pack, [binding.field.name for binding in bindings]) if assume_no else []
        assumed = list(deciding.assumptions(table, pack, bindings, assumed_no))
        write = partial(deciding.decide_table, table, pack, bindings, assumed_no)
    else:
        require_enough(table, model, bindings)
        assumed = list(assumptions(model, fields, bindings))
        write = partial(score_table, table, model, bindings)
    scored = Output.replacing(output, inputs=[cohort, name, pack_file, mapping]) if output else None

    for assumption in assumed:
        print(assumption, file=sys.stderr)
    if scored:
        with scored.draft() as draft, draft.open("wb") as file:
            tally = write(file)
    else:
        tally = write(sys.stdout.buffer)
    causes = ", ".join(f"{cause} in {count:,}" for cause, count in tally.problems.most_common(6))
    counts = f"{tally.scored:,} of {counted(tally.rows, 'row')}{f' ({causes})' if causes else ''}"
    print(f"Scored {counts}.{chosen_from}", file=sys.stderr)
