"""`oxitriage mapping`: draft the file that maps a cohort's columns to ours."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from oxitriage.commands.options.models import DECISION, PackOption
from oxitriage.commands.options.tables import CohortArgument, DecimalOption, mark_of
from oxitriage.files.output import Output
from oxitriage.terminal.clinical.model_choice import choose_model, choose_pack

app = typer.Typer()


@app.command()
def mapping(
    cohort: CohortArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE.toml", help="Write to this new file.")
    ] = None,
    model: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="List this model's inputs, in place of the decision's.")
    ] = DECISION,
    pack: PackOption = None,
    decimal: DecimalOption = None,
) -> None:
    """Draft a mapping from a cohort's names, units and codes to ours, for score and study."""
    from oxitriage.files.tables import open_table
    from oxitriage.study.cohorts.columns import fields_for, spellings
    from oxitriage.study.cohorts.mapping_draft import draft_mapping
    from oxitriage_models.cohort_decision import decision_fields

    file = Output(output) if output else None
    fields = (
        decision_fields(choose_pack(pack)) if model == DECISION else fields_for(choose_model(model, pack, {}))
    )
    expected = [spelling for field in fields.values() for spelling in spellings(field)]
    draft = draft_mapping(open_table(cohort, expect=expected, decimal=mark_of(decimal)), fields)
    if file:
        file.write(draft)
        print(f"Wrote {output}: edit it, then give it to score or study as --mapping.", file=sys.stderr)
    else:
        print(draft, end="")
