"""The bench at the keyboard: sets up a simulated probe or prompts for a real one, and writes the sheet."""

from pathlib import Path

from oxitriage.errors import reporting_state
from oxitriage.files.output import Output
from oxitriage.files.simulated_board import simulated_board
from oxitriage.links.device import Device
from oxitriage.links.probe import Probe, connect
from oxitriage.links.source import Chip, Link
from oxitriage.measuring.display import printable
from oxitriage.technician import prompts
from oxitriage.technician.bench.breakage import Breakage
from oxitriage.technician.bench.cases import CASES, TESTER_CASES, Case
from oxitriage.technician.bench.procedure import Plan, Run, run_bench
from oxitriage.technician.bench.scoring import Score
from oxitriage.technician.bench.sheet import sheet
from oxitriage.technician.health import Check
from oxitriage_probe.boards import chip_of
from oxitriage_sim.child import State, VirtualChild
from oxitriage_sim.chip import Flaws


def bench_simulated(
    link: Link, *, quick: bool, fault: Breakage | None, seed: int, keep: Path | None, board: Chip | None
) -> Run:
    flaws = Flaws(swapped=fault is Breakage.SWAPPED, rate_factor=0.25 if fault is Breakage.CHIP_RATE else 1)
    empty, clock_error = VirtualChild(State(finger=False)), 0.05 if fault is Breakage.CLOCK else 0
    with (
        simulated_board(empty, keep, board, seed=seed, flaws=flaws, clock_error=clock_error) as virtual,
        connect(link.value, None, virtual) as probe,
    ):
        chip = chip_of(virtual.board.processor.machine)
        run = Run(Device.of_probe(probe.identity, simulated=True), link.value, quick, fault, chip)
        cases = [case for case in CASES if case.quick or not quick]
        return _run_aloud(probe, run, Plan(cases, lambda _, child: virtual.show(child), seed=seed))


def bench_real(link: Link, port: str, *, quick: bool, check_finger: bool, tester: bool) -> Run:
    cases = [case for case in TESTER_CASES if tester and (case.quick or not quick)]
    prompts.tell("Leave the sensor empty for the first 20 seconds.")
    with connect(link.value, port, None) as probe:
        run = Run(Device.of_probe(probe.identity), link.value, quick)
        return _run_aloud(
            probe, run, Plan(cases, _ask_for_setting, _ask_for_finger if check_finger else None)
        )


def write_sheet(run: Run, path: Path | None) -> Path:
    """Returns where it is, which by default is named by probe and time."""
    path = path or Path(f"bench-{run.device.serial or 'probe'}-{run.link}-{run.started:%Y-%m-%d-%H%M%S}.html")
    with reporting_state(lambda: f"the result was {run.verdict}"):
        Output(path).write(sheet(run))
    return path


def _run_aloud(probe: Probe, run: Run, plan: Plan) -> Run:
    def show(step: Check | Score) -> None:
        if isinstance(step, Check):
            count, what = "", f"{step.name}: {step.found}"
        else:
            count = f"{len(run.scores)}/{len(plan.cases)}"
            what = "; ".join([f"{step.case.sweep}: {step.case.label}", *step.failures])
        prompts.tell(f"{count:>5} {'pass' if step.passed else 'FAIL'}  {printable(what)}")

    run_bench(probe, run, plan, show)
    return run


def _ask_for_setting(case: Case, _: VirtualChild) -> None:
    prompts.wait_for(f"Put the tester on the sensor and set it to {case.label}")


def _ask_for_finger() -> None:
    prompts.wait_for("Rest your own finger on the sensor and keep it still")
