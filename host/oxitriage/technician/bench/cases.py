"""The test cases that the bench sweeps, and what a working probe must do in each."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from oxitriage_sim.child import State, VirtualChild


class Expectation(StrEnum):
    READ = "must read"
    EITHER = "may refuse"
    REFUSE = "must refuse"


@dataclass(frozen=True)
class Case:
    sweep: str
    label: str
    state: State
    expectation: Expectation = Expectation.READ
    quick: bool = False
    seconds: int = 20
    changes: dict[float, dict[str, Any]] = field(default_factory=dict)  # VirtualChild.change, by its time
    spot_within_pct: float = 1
    spot_within_bpm: float = 2

    def child(self, seed: int) -> VirtualChild:
        child = VirtualChild(self.state, seed=seed)
        for at_s, change in self.changes.items():
            child.change(at_s, **change)
        return child


# Just under the referral limit, where reading too high does the most harm.
_ILL = State(spo2_pct=86, pulse_bpm=140, breaths_per_min=45)
_WANDERING_PCT = (-12, 30, 5, 35, -5)
_MOVING: dict[str, dict[str, Any]] = {  # Each with three sources of motion, whose colours drift.
    "wriggling": {"restlessness": 3, "moving_share": 0.5},
    "restless": {"restlessness": 1.5},
    "swung": {"swinging": 1.5},
    "patted": {"patting": 2, "pats_per_min": 105},
    "crying": {"crying": 2, "restlessness": 2, "moving_share": 0.5},
    "the probe jumping": {"slips_per_min": 6},
}
_WIDE_TOLERANCE: dict[str, Any] = {"spot_within_pct": 3, "spot_within_bpm": 5}


def _ill(
    sweep: str, label: str, expectation: Expectation = Expectation.READ, *, quick: bool = False, **state: Any
) -> Case:
    return Case(
        sweep,
        label,
        replace(_ILL, **state),
        expectation,
        quick,
        **({} if expectation is Expectation.READ else _WIDE_TOLERANCE),
    )


CASES = [
    *(
        _ill("Saturation", f"{spo2_pct}%", spo2_pct=spo2_pct, quick=spo2_pct in (100, 89, 70))
        for spo2_pct in (100, 97, 94, 91, 89, 85, 80, 75, 70)
    ),
    Case(
        "Saturation",
        "falls from 97% to 80%",
        State(spo2_pct=97),
        seconds=40,
        changes={12: {"over_s": 12, "spo2_pct": 80}},
    ),
    *(
        _ill("Pulse", f"{bpm}/min", pulse_bpm=bpm, breaths_per_min=bpm / 4.5, quick=bpm in (40, 240))
        for bpm in (30, 40, 60, 90, 120, 150, 180, 210, 240)
    ),
    Case(
        "Pulse",
        "rises from 100 to 200/min",
        replace(_ILL, pulse_bpm=100),
        seconds=40,
        changes={12: {"over_s": 12, "pulse_bpm": 200}},
    ),
    *(_ill("Perfusion", f"{pct}%", perfusion_pct=pct, quick=pct == 0.3) for pct in (10, 1, 0.3, 0.1)),
    _ill("Perfusion", "0.02%", Expectation.EITHER, perfusion_pct=0.02),
    _ill("Perfusion", "a sixth of the usual light", transmission=1 / 6),
    _ill("Motion", "hard breathing", breathing_swing=0.3, breaths_per_min=64),
    _ill("Motion", "half the pulse", Expectation.EITHER, motion=0.5),
    _ill("Motion", "as large as the pulse", Expectation.EITHER, motion=1, quick=True),
    _ill("Motion", "3 times the pulse", Expectation.EITHER, motion=3),
    _ill("Motion", "10 times the pulse", Expectation.EITHER, motion=10),
    _ill("Motion", "the probe slipping", Expectation.EITHER, slip_pct=0.6),
    _ill("Motion", "wriggling and slipping", Expectation.EITHER, motion=2, slip_pct=1.2),
    _ill(
        "Motion", "as large as the pulse, looking healthy", Expectation.EITHER, motion=1, venous_drop_pct=-12
    ),
    replace(
        _ill("Motion", "as large as the pulse, wandering in colour", Expectation.EITHER, motion=1),
        changes={at_s: {"over_s": 1, "venous_drop_pct": pct} for at_s, pct in enumerate(_WANDERING_PCT * 4)},
    ),
    Case(
        "Motion",
        "a bout, then still",
        replace(_ILL, motion=3),
        quick=True,
        seconds=30,
        changes={8: {"motion": 0}},
        **_WIDE_TOLERANCE,
    ),
    _ill("Child", "cold", perfusion_pct=0.3, damping=1, spo2_pct=80, quick=True),
    *(
        Case(
            "Child",
            f"{label}, from the sixth second",
            replace(_ILL, perfusion_pct=1),
            Expectation.EITHER,
            seconds=30,
            changes={5: motion},
            **_WIDE_TOLERANCE,
        )
        for label, motion in _MOVING.items()
    ),
    _ill("Clipping", "until the LEDs are turned down", transmission=10, quick=True),
    _ill("Clipping", "peaks only, at the lowest drive", Expectation.EITHER, transmission=73.6),
    _ill("Clipping", "at any drive", Expectation.REFUSE, transmission=150, quick=True),
    _ill("Clipping", "sunlight through the finger", Expectation.REFUSE, room_na=2e7),
    _ill("No finger", "darkness", Expectation.REFUSE, finger=False, room_na=0),
    _ill(
        "No finger", "a flickering lamp", Expectation.REFUSE, finger=False, room_na=1e5, flicker=1, quick=True
    ),
    _ill("No finger", "a still object", Expectation.REFUSE, perfusion_pct=0),
    _ill("No finger", "a shaken object", Expectation.REFUSE, perfusion_pct=0, slip_pct=1),
    Case("No finger", "taken off", _ILL, quick=True, seconds=24, changes={16: {"finger": False}}),
]

# The settings for a commercial SpO2 tester. Testers differ from a finger, and from each other, more than the
# virtual child does, so the tolerances are wider.
TESTER_CASES = [
    Case(
        "Tester",
        f"{spo2_pct}%, {bpm}/min, {pct}% pulse",
        State(spo2_pct, bpm, perfusion_pct=pct),
        quick=quick,
        **_WIDE_TOLERANCE,
    )
    for spo2_pct, bpm, pct, quick in [
        (97, 60, 2, True),
        (92, 120, 2, False),
        (86, 180, 2, True),
        (80, 240, 2, False),
        (70, 120, 2, False),
        (86, 120, 0.3, True),
    ]
]
