"""A virtual child: the light that a finger returns to the sensor.

The light is a pure function of time and the seed, so it does not depend on how the times are chunked. No
code is shared with the signal package: SpO2 becomes a ratio through a separate inverse of the probe's curve.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from oxitriage_sim.motion import Cries, Motion, Slips
from oxitriage_sim.pulse import PULSE_RMS, Pulse
from oxitriage_sim.state import SampledState, Schedule, State
from oxitriage_sim.waveforms import Floats, noise_in_time

__all__ = [
    "CHILDREN",
    "FINGER_IR",
    "Light",
    "LightSource",
    "State",
    "VirtualChild",
    "named_child",
    "ratio_for",
]

# Photodiode current over LED current: 125,000 infrared counts at 7 mA in the 4096 nA range.
FINGER_RED = 2.2e-4
FINGER_IR = 2.8e-4
_CROSSTALK = 2e-6  # reflected inside the cover glass, with no finger on it
_ROOM_THROUGH_FINGER = 0.02

_MOTION_TEST_BAND_HZ = (1.0, 5.0)  # the band of oximeter makers' motion tests, which covers a child's pulse
_PULSE_LOSS_PER_CRY = 0.15  # straining cuts the stroke volume: a surge of 3 takes off about a third


@dataclass(frozen=True)
class Light:
    """What reaches the photodiode: amperes per ampere of each LED's drive, and the room light's current."""

    red: Floats
    ir: Floats
    room_na: Floats


class LightSource(Protocol):
    def light(self, t_s: Floats) -> Light:
        """The light at these times, which may be asked for in any order and any number at once."""


def ratio_for(spo2_pct: Floats) -> Floats:
    """The red to infrared ratio that Maxim's application note 6845 reads as this saturation."""
    a, b, c = 1.5958422, -34.6596622, 112.6898759
    return (-b - np.sqrt(b * b - 4 * a * (c - spo2_pct))) / (2 * a)


class VirtualChild:
    """A seeded child on a probe, whose state can be made to change at given times."""

    def __init__(self, state: State | None = None, *, seed: int = 0) -> None:
        self._schedule = Schedule(state or State())
        rng = np.random.default_rng(seed)
        pulse_phase, self._breath_phase = rng.random(2)
        self._pulse = Pulse(rng, start_phase=pulse_phase)
        self._noise = noise_in_time(rng, _MOTION_TEST_BAND_HZ)
        self._tap_errors = rng.uniform(-0.02, 0.02, 16)
        self._motion_rng, slip_rng, cry_rng = rng.spawn(3)
        self._slips, self._cries = Slips(slip_rng), Cries(cry_rng)

    def change(self, at_s: float, over_s: float = 0, **changed: float) -> VirtualChild:
        """From `at_s`, ramp these fields of the state to new values over `over_s`."""
        self._schedule.add_change(at_s, over_s, changed)
        return self

    def state_at(self, t_s: float) -> State:
        """The true state at one time."""
        return self._schedule.state_at(t_s)

    def taps_s(self, count: int) -> list[float]:
        """When somebody watching the chest would tap for the first breaths, each a little early or late."""
        breaths = np.arange(1, count + 1) + np.resize(self._tap_errors, count)
        return [float(breath) * 60 / self._schedule.initial.breaths_per_min for breath in breaths]

    def light(self, t_s: Floats) -> Light:
        state = self._schedule.sample(t_s)
        red_absorption, ir_absorption = self._absorption(state)
        red_gain, ir_gain = self._transmission(state)
        depth, finger = state["perfusion_pct"] / 100, state["finger"]
        crosstalk = (1 - finger) * _CROSSTALK
        flicker = 1 + state["flicker"] * np.sin(4 * np.pi * state["mains_hz"] * t_s)
        return Light(  # The Beer-Lambert law.
            red=FINGER_RED * finger * red_gain * np.exp(-depth * red_absorption) + crosstalk,
            ir=FINGER_IR * finger * ir_gain * np.exp(-depth * ir_absorption) + crosstalk,
            room_na=state["room_na"] * flicker * (1 - finger * (1 - _ROOM_THROUGH_FINGER)),
        )

    @cached_property
    def _motion(self) -> Motion:
        """Built on first use: its noise tables take longer than the rest of the child."""
        return Motion(self._motion_rng)

    def _absorption(self, state: SampledState) -> tuple[Floats, Floats]:
        """The varying part of red and infrared absorption, where an infrared pulse is 1 peak to peak."""
        breaths = state.cycles("breaths_per_min") + self._breath_phase
        arterial = self._pulse.volume(state)
        venous = state["breathing_swing"] * np.sin(2 * np.pi * breaths) / 2
        if (motion := state["motion"]).any():
            venous = venous + motion * PULSE_RMS * self._noise(state.t_s)
        if (crying := state["crying"]).any():
            surge = crying * self._cries.strain(breaths)
            arterial, venous = arterial / (1 + _PULSE_LOSS_PER_CRY * surge), venous + surge

        venous_ratio = ratio_for(state["spo2_pct"] - state["venous_drop_pct"])
        red, ir = ratio_for(state["spo2_pct"]) * arterial + venous_ratio * venous, arterial + venous
        if any(state[kind].any() for kind in ("restlessness", "swinging", "patting")):
            red_motion, ir_motion = self._motion.absorption(state, venous_ratio)
            red, ir = red + PULSE_RMS * red_motion, ir + PULSE_RMS * ir_motion
        return red, ir

    def _transmission(self, state: SampledState) -> tuple[Floats, Floats]:
        """The red and infrared DC levels, as multiples of a typical finger's."""
        gain = state["transmission"]
        if (slip_pct := state["slip_pct"]).any():
            # Half a period on, the noise is uncorrelated with that of `motion`.
            gain = gain * np.exp(slip_pct / 100 * self._noise(state.t_s + self._noise.period / 2))
        if (slips := state.cycles("slips_per_min")).any():
            red_gain, ir_gain = self._slips.gains(slips)
            return gain * red_gain, gain * ir_gain
        return gain, gain


def _wriggling(seed: int) -> VirtualChild:
    """A well child who fights the probe, pulls it off, and then settles."""
    child = VirtualChild(
        State(spo2_pct=97.4, pulse_bpm=142, breaths_per_min=34, motion=6, slip_pct=2), seed=seed
    )
    return child.change(7, 0.3, finger=False).change(10, 0.3, finger=True).change(14, 1, motion=0, slip_pct=0)


def _steady(state: State) -> Callable[[int], VirtualChild]:
    return lambda seed: VirtualChild(state, seed=seed)


# A missing reading harms a hypoxic child most. `patted` is well, because patting can pass for hypoxia.
_HYPOXIC = State(spo2_pct=82.4, pulse_bpm=156, perfusion_pct=1, breaths_per_min=54, breathing_swing=0.15)

CHILDREN: dict[str, Callable[[int], VirtualChild]] = {
    "well": _steady(State(spo2_pct=98.4, pulse_bpm=112, breaths_per_min=28)),
    "pneumonia": _steady(
        State(spo2_pct=87.4, pulse_bpm=168, perfusion_pct=1, breaths_per_min=62, breathing_swing=0.3)
    ),
    "wriggling": _wriggling,
    "cold": _steady(replace(_HYPOXIC, perfusion_pct=0.3, damping=1)),
    "restless": _steady(replace(_HYPOXIC, restlessness=1.5)),
    "swung": _steady(replace(_HYPOXIC, swinging=1.5)),
    "patted": _steady(replace(_HYPOXIC, spo2_pct=97.4, breaths_per_min=34, patting=2)),
    "crying": _steady(
        replace(_HYPOXIC, pulse_bpm=184, crying=3, restlessness=3, moving_share=0.3, slips_per_min=3)
    ),
}


def named_child(name: str, seed: int = 0) -> VirtualChild:
    """One of the ready-made children."""
    return CHILDREN[name](seed)
