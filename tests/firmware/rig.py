"""A test rig whose light encodes the time, so that each sample's index can be checked against the truth."""

from collections import Counter
from contextlib import contextmanager

import numpy as np

from oxitriage.links.events import RATE_HZ, Gap, LedStep, Samples, Status
from oxitriage.links.probe import connect
from oxitriage_sim.child import Light
from oxitriage_sim.probe import VirtualProbe

SAMPLE_S = 1 / RATE_HZ


class Dial:
    """A sine in red and a cosine in infrared, whose phase gives the time. No LED current needs to change."""

    PERIOD_S = 7.31
    SHARE = 3e-4
    COUNTS = SHARE * 7e6 * 2**18 / 4096  # At 7 mA, in the 4096 nA range.
    AMPLITUDE = 0.3

    def light(self, t_s):
        angle = 2 * np.pi * t_s / self.PERIOD_S
        red, ir = (self.SHARE * (1 + self.AMPLITUDE * wave(angle)) for wave in (np.sin, np.cos))
        return Light(red, ir, np.zeros_like(t_s))

    @classmethod
    def lateness_s(cls, index, red, ir):
        """Each sample's timing error: its true time minus its index's time, relative to the median."""
        taken_s = np.arctan2(red - cls.COUNTS, ir - cls.COUNTS) / (2 * np.pi) * cls.PERIOD_S
        late_s = taken_s - index * SAMPLE_S
        late_s = (late_s - late_s[0] + cls.PERIOD_S / 2) % cls.PERIOD_S - cls.PERIOD_S / 2
        return late_s - np.median(late_s)


class Timeline:
    """Collects events, and asserts that samples and gaps are contiguous."""

    def __init__(self, probe=None):
        self.probe = probe
        self.events = []
        self.end = 0

    def add(self, events):
        for event in events:
            self.events.append(event)
            if isinstance(event, Samples | Gap | LedStep):
                assert event.index == self.end
            self.end += len(event.red) if isinstance(event, Samples) else getattr(event, "count", 0)
        return self

    def run(self, seconds):
        return self.add(self.probe.events(seconds))

    def only(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def samples(self):
        """Index, red and infrared of the valid samples."""
        blocks = self.only(Samples)
        index = [np.arange(block.index, block.index + len(block.red)) for block in blocks]
        return [
            np.concatenate(parts)
            for parts in (index, [block.red for block in blocks], [block.ir for block in blocks])
        ]

    @property
    def lost(self):
        """Samples lost, by cause, after the first good one."""
        start = self.only(Samples)[0].index
        lost = Counter()
        for gap in self.only(Gap):
            lost[gap.cause] += gap.count * (gap.index > start)
        return dict(+lost)

    @property
    def conditions(self):
        return {status.condition for status in self.only(Status)}

    @property
    def flowing(self):
        last = self.only(Samples | Gap)[-1]
        return isinstance(last, Samples)

    @property
    def worst_lateness_s(self):
        """Under `SAMPLE_S`, every gap has the right length and no sample is garbage. Needs a `Dial`."""
        return np.abs(Dial.lateness_s(*self.samples)).max()


@contextmanager
def rig(light=None, *, link="serial", before=None, warm_up_s=3, **options):
    """A virtual probe, and the timeline of a host that has been listening to it for a while."""
    with VirtualProbe(light or Dial(), **options) as virtual:
        if before:
            before(virtual)
        with connect(link, simulated=virtual) as probe:
            yield virtual, Timeline(probe).run(warm_up_s)
        assert link == "serial" or not virtual.air.errors
        assert "fault.txt" not in virtual.board.flash.files
