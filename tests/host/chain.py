"""Runs the whole chain in one call, and makes synthetic events for tests that need no firmware."""

import numpy as np

from oxitriage.links.device import Device
from oxitriage.links.events import Identity, Samples
from oxitriage.links.probe import connect
from oxitriage.terminal.session import spot_check_on
from oxitriage.terminal.sources import Feed
from oxitriage_signal import CURVES
from oxitriage_sim.child import State, VirtualChild
from oxitriage_sim.probe import VirtualProbe

PROBE = Device.of_probe(
    Identity("0.1.0", "T-1", False, "an6845", CURVES["an6845"].coefficients), simulated=True
)


def through_the_probe(light, *, link="serial", save_to=None, limit_s=40, **options):
    with VirtualProbe(light, **options) as virtual, connect(link, simulated=virtual) as probe:
        return spot_check_on(Feed.of_probe(probe, simulated=True), save_to=save_to, limit_s=limit_s)


def counts(seconds, rate_hz=75, **state):
    """A virtual child's red and infrared, as whole counts."""
    light = VirtualChild(State(**state)).light(np.arange(round(seconds * rate_hz)) / rate_hz)
    return np.rint(light.red * 5e8).astype(int), np.rint(light.ir * 5e8).astype(int)


def samples(seconds, *, start=0, size=15, **state):
    red, ir = (channel.tolist() for channel in counts(seconds, **state))
    return [
        Samples(start + at, tuple(red[at : at + size]), tuple(ir[at : at + size]))
        for at in range(0, len(red), size)
    ]
