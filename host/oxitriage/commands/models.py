"""`oxitriage models`: what the models and rules are, and whether a file of them can be used."""

import json
from typing import Annotated

import typer

from oxitriage.commands.options.models import PackOption
from oxitriage.commands.options.output import JsonOption
from oxitriage.errors import BadInput
from oxitriage.terminal.clinical.model_choice import choose_model, choose_pack
from oxitriage_models.documents import shipped
from oxitriage_models.messages import english

app = typer.Typer()


@app.command()
def models(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="[MODEL]",
            help="A model's name or file, to check it and print its card.",
            show_default=False,
        ),
    ] = None,
    pack_file: PackOption = None,
    rules: Annotated[
        bool, typer.Option("--rules", help="Print the whole protocol, for a clinician to sign.")
    ] = False,
    export: Annotated[
        bool, typer.Option("--export", help="Print the whole pack, as a start for your own.")
    ] = False,
    schema: Annotated[
        bool, typer.Option("--schema", help="Print the JSON Schema of models and packs.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """List the models, or print one's card: source, population, performance and limits."""
    from oxitriage.terminal.clinical.model_card import card, listing, summaries
    from oxitriage.terminal.clinical.protocol_chart import chart

    if sum((name is not None, rules, export, schema)) > 1:
        raise BadInput("Give only one of MODEL, --rules, --export and --schema.")
    document: object
    if schema:
        document, lines = shipped("schema"), None
    elif name is not None:
        model = choose_model(name, pack_file, {})
        document, lines = (
            model.document,
            card(model, model.engine.message("title").text({**english(), **model.wording})),
        )
    else:
        pack = choose_pack(pack_file)
        if export:
            document, lines = pack.document, None
        elif rules:
            document = {"limits": pack.document.get("limits", {}), **pack.protocol.document}
            lines = chart(pack)
        else:
            document, lines = summaries(pack), listing(pack)
    print(json.dumps(document, indent=2) if as_json or lines is None else "\n".join(lines))
