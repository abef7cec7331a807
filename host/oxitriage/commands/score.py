"""`oxitriage score`: a model's risk for every row of a table."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from oxitriage.commands.options.models import (
    ColumnOption,
    PackOption,
    ScaleOption,
    SiteOption,
    UseOption,
    read_scales,
    site_settings,
)
from oxitriage.commands.options.tables import DecimalOption, mark_of
from oxitriage.files.output import Output
from oxitriage.terminal.clinical.model_choice import choose_model

app = typer.Typer()


@app.command()
def score(
    name: Annotated[str, typer.Argument(metavar="MODEL", help="A model's name or file.")],
    cohort: Annotated[Path, typer.Argument(metavar="COHORT", help="A CSV file or an .xlsx workbook.")],
    column: ColumnOption = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write to this file.")] = None,
    pack_file: PackOption = None,
    fit: Annotated[str | None, typer.Option(help="Use this fit alone, such as minimal for ebola.")] = None,
    recalibration: Annotated[
        str | None, typer.Option(help="One that the model holds, such as kilifi.")
    ] = None,
    scale: ScaleOption = None,
    site: SiteOption = None,
    use: UseOption = None,
    decimal: DecimalOption = None,
) -> None:
    """Print the table as CSV with each row's risk, or the reason why it has none."""
    from oxitriage.files.tables import open_table
    from oxitriage.study.cohorts.columns import (
        assumptions,
        bind,
        fields_for,
        read_choices,
        require_enough,
        spellings,
    )
    from oxitriage.study.cohorts.scoring import score_table

    settings = {
        "fit": fit,
        "recalibration": recalibration,
        "scales": read_scales(scale or []),
        **site_settings(site, use),
    }
    model = choose_model(name, pack_file, {key: setting for key, setting in settings.items() if setting})
    fields = fields_for(model)
    chosen = read_choices(column or (), fields)
    expected = [spelling for field in fields.values() for spelling in spellings(field)]
    expected += [word for word, _ in chosen.values()]
    table = open_table(cohort, expect=expected, decimal=mark_of(decimal))
    bindings = bind(table, fields, chosen)
    require_enough(table, model, bindings)
    scored = Output.replacing(output, inputs=[cohort, name, pack_file]) if output else None

    for assumption in assumptions(model, fields, bindings):
        print(assumption, file=sys.stderr)
    if scored:
        with scored.draft() as draft, draft.open("wb") as file:
            tally = score_table(table, model, bindings, file)
    else:
        tally = score_table(table, model, bindings, sys.stdout.buffer)
    causes = ", ".join(f"{cause} in {count:,}" for cause, count in tally.problems.most_common(6))
    print(
        f"Scored {tally.scored:,} of {tally.rows:,} rows{f' ({causes})' if causes else ''}.", file=sys.stderr
    )
