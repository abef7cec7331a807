"""Opening what the options chose: our probe, a simulated one, or another maker's oximeter."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from oxitriage.errors import BadInput
from oxitriage.links.device import RED_AND_IR, Device, Event
from oxitriage.links.probe import Probe, connect
from oxitriage.links.source import Link, Source

if TYPE_CHECKING:
    from oxitriage_sim.child import LightSource
    from oxitriage_sim.probe import VirtualProbe


@dataclass(frozen=True)
class Feed:
    """A connected device."""

    device: Device
    read: Callable[[], Sequence[Event]]  # waits about a tenth of a second
    now_s: Callable[[], float]  # the link's clock, which is virtual for a simulated probe

    @classmethod
    def of_probe(cls, probe: Probe, *, simulated: bool) -> "Feed":
        return cls(Device.of_probe(probe.identity, simulated=simulated), probe.read, probe.now_s)


def simulate_probe(source: Source, *, swapped: bool = False) -> "AbstractContextManager[VirtualProbe | None]":
    """The simulated probe that the options ask for, if they do."""
    if source.simulate is None:
        if swapped:
            raise BadInput("--swapped is for a simulated probe: add --simulate.")
        return nullcontext()

    from oxitriage.files.simulated_board import simulated_board
    from oxitriage_sim.chip import Flaws

    return simulated_board(_light(source.simulate), source.keep, source.board, flaws=Flaws(swapped=swapped))


@contextmanager
def open_probe(source: Source) -> Iterator[Probe]:
    link = (source.link or Link.SERIAL).value
    with (
        simulate_probe(source) as simulated,
        connect(link=link, port=source.port, simulated=simulated) as probe,
    ):
        yield probe


@contextmanager
def open_feed(source: Source) -> Iterator[Feed]:
    if source.oximeter:
        from oxitriage.links.oximeters.connection import connect_oximeter

        with connect_oximeter(source.oximeter, source.link, source.port) as oximeter:
            yield Feed(oximeter.device, oximeter.read, oximeter.now_s)
    else:
        with open_probe(source) as probe:
            yield Feed.of_probe(probe, simulated=source.simulate is not None)


def _light(choice: str) -> "LightSource":
    from oxitriage_sim.child import CHILDREN, State, VirtualChild, named_child

    if choice.lower() in CHILDREN:
        return named_child(choice.lower())
    if choice in map(str, range(30, 101)):
        return VirtualChild(State(spo2_pct=int(choice)))
    if not Path(choice).is_file():
        raise BadInput(
            f"{choice!r} is neither a file nor one of the virtual children: {', '.join(CHILDREN)}."
        )

    from oxitriage.recordings.device_tables import read_device_file
    from oxitriage.recordings.time_column import NeedsRate
    from oxitriage_sim.replay import Replay

    try:
        file = read_device_file(Path(choice))
    except NeedsRate:
        raise BadInput(f"To be replayed, {choice} needs a column time_s.") from None
    try:
        return Replay(*(file.waveform.channels[name] for name in RED_AND_IR), rate_hz=file.device.rate_hz)
    except (KeyError, ValueError):
        raise BadInput(f"To be replayed, {choice} needs raw red and ir counts with none missing.") from None
