"""Soak test over a lossy radio, once with light that encodes the time and once with a virtual child."""

import errno
import random
from collections import Counter
from dataclasses import dataclass

import numpy as np

from oxitriage.links.device import Device
from oxitriage.links.probe import connect
from oxitriage.measuring.meter import Meter
from oxitriage_sim.child import VirtualChild
from oxitriage_sim.chip import Flaws
from oxitriage_sim.probe import VirtualProbe
from tests.firmware.rig import Dial, Timeline

LOOK_BACK_S = 15  # A reading may describe any moment as recent as this.


def minutes_with_faults(light, minutes, seed):
    """Yields the time of sample 0, and then each minute's events under random radio faults and stalls."""
    rng = random.Random(seed)
    with VirtualProbe(light, seed=seed, flaws=Flaws(clock_error=0.015)) as virtual:
        virtual.board.ticks_at_boot_us = 2**30 - 30_000_000
        air = virtual.air
        with connect("ble", simulated=virtual, patience_s=60) as probe:
            yield virtual.now_s
            for _ in range(minutes):
                air.computer.mtu = rng.choice([23, 247])
                air.medium.loss = rng.choice([0, 0, 0.002, 0.02, 0.2])
                air.medium.duplication = rng.choice([0, 0.05])
                air.medium.jitter_s = rng.choice([0, 0.3])
                at_s, fault = rng.uniform(0, 25), rng.choice(["drop", "drop", "send_error", "stall", None])
                if fault == "drop":
                    air.loop.call_later(at_s, air.drop_link, rng.choice([0.2, 3, 256 / 25, 30]))
                elif fault == "send_error":
                    air.loop.call_later(at_s, setattr, air.peripheral, "notify_error", errno.ENOMEM)
                    air.loop.call_later(
                        at_s + rng.uniform(1, 8), setattr, air.peripheral, "notify_error", None
                    )
                elif fault == "stall":
                    air.loop.call_later(at_s, virtual.board.stall, rng.choice([0.1, 0.32, 0.5, 2]))
                yield list(probe.events(60))
        assert (virtual.board.boots, air.computer.prompts, air.errors) == (1, 1, [])


@dataclass(frozen=True)
class Placement:
    arrived: int
    lost: dict
    gaps: int
    worst_lateness_s: float


def placement(minutes, seed=0):
    timeline, parts, lost = Timeline(), [], Counter()
    run = minutes_with_faults(Dial(), minutes, seed)
    next(run)
    for events in run:
        parts.append(timeline.add(events).samples)
        for event in events:
            if hasattr(event, "cause"):
                lost[str(event.cause)] += event.count
        timeline.events.clear()
    index, red, ir = np.concatenate(parts, axis=1)
    assert len(index) + lost.total() == timeline.end
    worst_s = np.abs(Dial.lateness_s(index, red, ir)).max()
    return Placement(len(index), dict(lost), int((np.diff(index) > 1).sum()), worst_s)


@dataclass(frozen=True)
class Score:
    shown: int
    wrong: int
    worst: float


def readings(minutes, seed=0):
    """The seconds in all, and the score of pulse and of SpO2."""
    rng, child = random.Random(seed), VirtualChild(seed=seed)
    for at_s in range(60, minutes * 60, 150):
        child.change(
            at_s,
            over_s=60,
            pulse_bpm=rng.uniform(60, 220),
            spo2_pct=rng.uniform(75, 99),
            transmission=rng.choice([0.3, 1, 3]),
        )
    run = minutes_with_faults(child, minutes, seed)
    start_s, meter = next(run), None
    for events in run:
        meter = meter or Meter(Device.of_probe(events[0], simulated=True))
        meter.feed(events)
    measured = meter.readings
    states = [child.state_at(max(start_s + t_s, 0)) for t_s in range(1 - LOOK_BACK_S, len(measured) + 1)]

    def score(name, allowed):
        values = getattr(measured, name)
        truths = np.lib.stride_tricks.sliding_window_view(
            [getattr(state, name) for state in states], LOOK_BACK_S + 1
        )
        errors = np.abs(values - np.clip(values, truths.min(axis=1), truths.max(axis=1)))
        return Score(int(np.isfinite(values).sum()), int((errors > allowed(values)).sum()), np.nanmax(errors))

    return len(measured), score("pulse_bpm", lambda bpm: np.fmax(5, bpm / 20)), score("spo2_pct", lambda _: 2)
