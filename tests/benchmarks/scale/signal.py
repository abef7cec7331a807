"""Signal processing: pulse oximetry and breath taps."""

from contextlib import nullcontext
from functools import partial

import numpy as np

from oxitriage_signal import Monitor, analyze, count_rate, spot_check
from oxitriage_sim.child import named_child
from tests.benchmarks.scale import Case


def counts(minutes, rate_hz):
    light = named_child("wriggling", seed=9).light(np.arange(minutes * 60 * rate_hz) / rate_hz)
    return {"red": light.red * 4e8, "ir": light.ir * 4e8}


def checked(_, minutes, *, rate_hz):
    light = counts(minutes, rate_hz)
    return nullcontext(lambda: spot_check(analyze(rate_hz=rate_hz, curve="an6845", **light)))


def fed_one_by_one(_, minutes):
    light, monitor = counts(minutes, 75), Monitor(rate_hz=75, curve="an6845")
    samples = list(zip(light["red"][:, None], light["ir"][:, None], strict=True))
    return nullcontext(lambda: [monitor.feed(red=red, ir=ir) for red, ir in samples])


def counted(_, minutes):
    return nullcontext(lambda: [count_rate(np.arange(0, 60, 1.1), elapsed_s=60) for _ in range(minutes)])


CASES = [
    *(
        Case(
            f"`analyze` and `spot_check` at {hz:,} Hz", "library", 10, "minutes", partial(checked, rate_hz=hz)
        )
        for hz in (25, 75, 2000)
    ),
    Case("`Monitor`, a sample at a time", "library", 1, "minute", fed_one_by_one),
    Case("`count_rate`", "library", 1000, "counts", counted),
]
