"""`oxitriage assess`: one child, from a file or by questions, to one action."""

import json
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from oxitriage.commands.options.models import PackOption
from oxitriage.commands.options.output import JsonOption
from oxitriage.commands.options.sources import LinkOption, OximeterOption, PortOption, SimulateOption
from oxitriage.errors import BadInput
from oxitriage.links.source import Source
from oxitriage.terminal.clinical.child_file import read_child
from oxitriage.terminal.clinical.decision_text import print_decision, referral_line
from oxitriage.terminal.clinical.model_choice import choose_pack
from oxitriage_models import SPO2_FAILED, Action, Pack, consult

if TYPE_CHECKING:
    from oxitriage.measuring.oximetry import Oximetry

app = typer.Typer()


def _measure(source: Source) -> "Oximetry":
    from oxitriage.terminal.session import measure

    return measure(source)


def _add_oximetry(child: list[tuple[str, Any]], source: Source, pack: Pack) -> "Oximetry":
    from oxitriage.measuring.display import describe
    from oxitriage_signal import needs_recount

    if (so_far := consult(child, pack)).action is Action.REFER:
        typer.echo(referral_line(so_far), err=True)
    child[:] = [(name, answer) for name, answer in child if answer is not None]
    if given := [name for name, _ in child if name in ("spo2_pct", "pulse_bpm")]:
        raise BadInput(f"The file already has {given[0]}: take it out, or leave out the probe.")
    oximetry = _measure(source)
    typer.echo("\n".join(describe(oximetry)) + "\n", err=True)
    counted = dict(child).get("breaths_per_min")
    if counted and needs_recount(counted, oximetry.breaths_per_min):
        typer.echo("The pulse wave suggests another breathing rate: count again.\n", err=True)
    child += [("spo2_pct", oximetry.spo2_pct), ("pulse_bpm", oximetry.pulse_bpm)]
    if oximetry.device.gives_spo2:  # This try replaces whatever the file says of an earlier one.
        child[:] = [(name, answer) for name, answer in child if name != SPO2_FAILED.name]
        if oximetry.spo2_pct is None:
            child.append((SPO2_FAILED.name, True))
    return oximetry


@app.command()
def assess(
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[CHILD.json]",
            help="The child's answers, or - for standard input. Without it, the questions are asked.",
            show_default=False,
        ),
    ] = None,
    as_json: JsonOption = False,
    pack_file: PackOption = None,
    on: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="MODEL", help="Switch on a model, or add a model file."),
    ] = None,
    off: Annotated[
        list[str] | None, typer.Option("--without", metavar="MODEL", help="Switch off a model.")
    ] = None,
    confirm: Annotated[
        list[str] | None, typer.Option(metavar="FIELD", help="This field's unusual value has been checked.")
    ] = None,
    day: Annotated[
        datetime | None, typer.Option("--date", formats=["%Y-%m-%d"], help="The visit's day, if not today.")
    ] = None,
    revisit: Annotated[
        bool, typer.Option("--revisit", help="Ask how the child is since the last visit.")
    ] = False,
    port: PortOption = None,
    link: LinkOption = None,
    simulate: SimulateOption = None,
    oximeter: OximeterOption = None,
) -> None:
    """Decide for one child: refer or treat at home, with the reasons, the doses and each model's advice."""
    pack = choose_pack(pack_file, on=on or (), off=off or ())
    source = Source(port=port, link=link, simulate=simulate, oximeter=oximeter)
    confirmed = set(confirm or ())
    if unknown := sorted(confirmed - pack.questions.keys()):
        raise BadInput(f"--confirm names {unknown[0]!r}, which is not a field.")
    if file is None:
        from oxitriage.terminal.interview.visit import Visit

        visit = Visit(pack, partial(_measure, source), measure_at_once=source.chosen, is_revisit=revisit)
        visit.conduct()
        if not visit.child:
            raise BadInput("No question was answered: answer them, or give the child as a JSON file.")
        child, oximetry, confirmed = list(visit.child.items()), visit.oximetry, confirmed | visit.confirmed
    else:
        child = read_child(file, pack)
        oximetry = _add_oximetry(child, source, pack) if source.chosen else None
    decision = consult(child, pack, on=day.date() if day else date.today(), confirmed=confirmed)
    if as_json:
        measured = {"oximetry": oximetry.as_json()} if oximetry else {}
        print(json.dumps({**decision.to_json(), "child": dict(child), **measured}, indent=2))
        return
    if oximetry and oximetry.device.simulated:
        typer.echo("SIMULATED: the SpO2 and pulse are a virtual child's.\n")
    print_decision(decision)
