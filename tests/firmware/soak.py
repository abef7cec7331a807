"""A long run over a bad radio, once with light that tells the time and once with a child."""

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


def minutes_of_weather(light, minutes, seed):
    """Each minute's events, after the time at which sample 0 was taken."""
    chance = random.Random(seed)
    with VirtualProbe(light, seed=seed, flaws=Flaws(clock_error=0.015)) as virtual:
        virtual.board.ticks_at_boot_us = 2**30 - 30_000_000
        air = virtual.air
        with connect("ble", simulated=virtual, patience_s=60) as probe:
            yield virtual.now_s
            for _ in range(minutes):
                air.computer.mtu = chance.choice([23, 247])
                air.medium.loss = chance.choice([0, 0, 0.002, 0.02, 0.2])
                air.medium.duplication = chance.choice([0, 0.05])
                air.medium.jitter_s = chance.choice([0, 0.3])
                at_s, mishap = chance.uniform(0, 25), chance.choice(["drop", "drop", "jam", "stall", None])
                if mishap == "drop":
                    air.loop.call_later(at_s, air.drop_link, chance.choice([0.2, 3, 256 / 25, 30]))
                elif mishap == "jam":
                    air.loop.call_later(at_s, setattr, air.peripheral, "notify_error", errno.ENOMEM)
                    air.loop.call_later(
                        at_s + chance.uniform(1, 8), setattr, air.peripheral, "notify_error", None
                    )
                elif mishap == "stall":
                    air.loop.call_later(at_s, virtual.board.stall, chance.choice([0.1, 0.32, 0.5, 2]))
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
    weather = minutes_of_weather(Dial(), minutes, seed)
    next(weather)
    for events in weather:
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
    chance, child = random.Random(seed), VirtualChild(seed=seed)
    for at_s in range(60, minutes * 60, 150):
        child.change(
            at_s,
            over_s=60,
            pulse_bpm=chance.uniform(60, 220),
            spo2_pct=chance.uniform(75, 99),
            transmission=chance.choice([0.3, 1, 3]),
        )
    weather = minutes_of_weather(child, minutes, seed)
    start_s, meter = next(weather), None
    for events in weather:
        meter = meter or Meter(Device.of_probe(events[0], simulated=True))
        meter.feed(events)
    found = meter.readings
    states = [child.state_at(max(start_s + t_s, 0)) for t_s in range(1 - LOOK_BACK_S, len(found) + 1)]

    def score(name, allowed):
        values = getattr(found, name)
        truths = np.lib.stride_tricks.sliding_window_view([getattr(s, name) for s in states], LOOK_BACK_S + 1)
        errors = np.abs(values - np.clip(values, truths.min(axis=1), truths.max(axis=1)))
        return Score(int(np.isfinite(values).sum()), int((errors > allowed(values)).sum()), np.nanmax(errors))

    return len(found), score("pulse_bpm", lambda bpm: np.fmax(5, bpm / 20)), score("spo2_pct", lambda _: 2)
