import json
import sys
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oxitriage.commands.options.output import JsonOption
from oxitriage.commands.options.sources import BoardOption, KeepOption
from oxitriage.errors import BadInput, reporting_state
from oxitriage.files.output import Output
from oxitriage.links.source import Link

if TYPE_CHECKING:
    from oxitriage.technician.bench.cases import Case
    from oxitriage.technician.bench.scoring import Score
    from oxitriage.technician.health import Check
    from oxitriage_sim.child import VirtualChild

app = typer.Typer()


class Breakage(StrEnum):
    SWAPPED = "swapped"
    CHIP_RATE = "chip-rate"
    CLOCK = "clock"


@app.command()
def bench(
    link: Annotated[Link, typer.Option(help="USB or Bluetooth.")] = Link.SERIAL,
    quick: Annotated[bool, typer.Option("--quick", help="The ends of each sweep only.")] = False,
    port: Annotated[
        str | None,
        typer.Option(
            help="A real probe's port or, over Bluetooth, its serial number. Else one is simulated."
        ),
    ] = None,
    no_finger: Annotated[
        bool, typer.Option("--no-finger", help="With --port: leave out the reading of your own finger.")
    ] = False,
    tester: Annotated[
        bool, typer.Option("--tester", help="With --port: step through an SpO2 tester's settings.")
    ] = False,
    fault: Annotated[
        Breakage | None, typer.Option(help="Break the simulated probe, to see the bench fail.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Of the simulator's noise and movements.")] = 0,
    out: Annotated[
        Path | None, typer.Option(help="The sheet. The default is named by probe and time.")
    ] = None,
    keep: KeepOption = None,
    board: BoardOption = None,
    as_json: JsonOption = False,
) -> None:
    """Test the whole chain against known conditions, and write a pass or fail sheet. Exits 1 on a fail."""
    from oxitriage.links.device import Device
    from oxitriage.links.probe import connect
    from oxitriage.technician.bench.cases import CASES, TESTER_CASES
    from oxitriage.technician.bench.procedure import Plan, Run, run_bench
    from oxitriage.technician.bench.sheet import scope, sheet
    from oxitriage.terminal.simulated_board import simulated_board
    from oxitriage_probe.boards import chip_of
    from oxitriage_sim.child import State, VirtualChild
    from oxitriage_sim.chip import Flaws

    if (port is None and (no_finger or tester)) or (port is not None and (fault or keep or board)):
        raise BadInput(
            "--no-finger and --tester are for a real probe, named with --port; "
            "--fault, --keep and --board for a simulated one."
        )
    if out:
        Output(out)  # Validate the output path before the run.
    cases = [case for case in (CASES if port is None else TESTER_CASES * tester) if case.quick or not quick]
    with ExitStack() as stack:
        virtual = None
        if port is None:
            flaws = Flaws(
                swapped=fault is Breakage.SWAPPED, rate_factor=0.25 if fault is Breakage.CHIP_RATE else 1
            )
            empty, clock_error = VirtualChild(State(finger=False)), 0.05 if fault is Breakage.CLOCK else 0
            virtual = stack.enter_context(
                simulated_board(empty, keep, board, seed=seed, flaws=flaws, clock_error=clock_error)
            )
            plan = Plan(cases, lambda _, child: virtual.show(child), seed=seed)
        else:
            plan = Plan(cases, _ask_for_setting, None if no_finger else _ask_for_finger)
            print("Leave the sensor empty for the first 20 seconds.", file=sys.stderr)
        probe = stack.enter_context(connect(link.value, port, virtual))
        chip = chip_of(virtual.board.processor.machine) if virtual else None
        run = Run(Device.of_probe(probe.identity, simulated=port is None), link.value, quick, fault, chip)
        run_bench(probe, run, plan, lambda step: _show(step, f"{len(run.scores)}/{len(cases)}"))

    out = out or Path(f"bench-{run.device.serial or 'probe'}-{link}-{run.started:%Y-%m-%d-%H%M%S}.html")
    verdict = "PASS" if run.passed else "FAIL"
    with reporting_state(lambda: f"the result was {verdict}"):
        Output(out).write(sheet(run))
    summary = f"{verdict}. {scope(run)}\nThe sheet is {out}."
    print(json.dumps(run.as_json() | {"sheet": str(out)}) if as_json else summary)
    raise typer.Exit(0 if run.passed else 1)


def _show(step: "Check | Score", count: str) -> None:
    from oxitriage.measuring.display import printable
    from oxitriage.technician.health import Check

    if isinstance(step, Check):
        count, what = "", f"{step.name}: {step.found}"
    else:
        what = "; ".join([f"{step.case.sweep}: {step.case.label}", *step.failures])
    print(f"{count:>5} {'pass' if step.passed else 'FAIL'}  {printable(what)}", file=sys.stderr)


def _wait_for(request: str) -> None:
    typer.prompt(f"{request}, then press Enter", default="", show_default=False, err=True)


def _ask_for_setting(case: "Case", _: "VirtualChild") -> None:
    _wait_for(f"Put the tester on the sensor and set it to {case.label}")


def _ask_for_finger() -> None:
    _wait_for("Rest your own finger on the sensor and keep it still")
