"""Practice mode's children: what the shipped firmware sends for each of them, recorded in the simulator."""

import json
from base64 import b64decode, b64encode
from datetime import datetime
from pathlib import Path
from typing import TypedDict

from oxitriage.phone.cache import cached
from oxitriage.phone.python_runtime import our_files, package_folder
from oxitriage_models import Result


class PracticeCase(TypedDict):
    age_months: int
    recording: str
    """The simulator's child whose signal is played."""
    result: Result
    """What the shipped protocol gives for the story."""


# One for each result. Each has a story in the message files, under practice.story.NAME.
CASES: dict[str, PracticeCase] = {
    "well": {"age_months": 14, "recording": "well", "result": Result.HOME_CARE},
    "pneumonia": {"age_months": 8, "recording": "pneumonia", "result": Result.REFER_NOW},
    "wriggling": {"age_months": 24, "recording": "wriggling", "result": Result.TREAT_AT_HOME},
    "long_cough": {"age_months": 30, "recording": "well", "result": Result.REFER_TODAY},
    "fever": {"age_months": 36, "recording": "well", "result": Result.NOT_FINISHED},
}
SLICE_S = 0.2
LONGEST_S = 90
# Extra signal after the spot check ends, since the phone chunks the bytes differently and may stop later.
SPARE_S = 3


def _recorded(name: str) -> dict[str, object]:
    from oxitriage.phone.engine.measuring import Measurement
    from oxitriage_sim.child import named_child
    from oxitriage_sim.probe import Commissioning, VirtualProbe

    child, measurement = named_child(name), Measurement("", simulated=True)
    slices, end_s = [], float(LONGEST_S)
    with VirtualProbe(child, commissioning=Commissioning(serial="PRACTICE")) as probe:
        while probe.now_s < end_s:
            probe.run(SLICE_S)
            data = probe.board.uart.take()
            slices.append(b64encode(data).decode())
            fed = measurement.feed([("", data)], probe.now_s, datetime.min)
            probe.board.uart.give(b64decode(fed["outgoing"]))
            if fed["live"] and fed["live"]["done"]:
                end_s = min(end_s, probe.now_s + SPARE_S)
    return {"breaths_per_min": child.state_at(0).breaths_per_min, "slice_s": SLICE_S, "slices": slices}


def practice_children() -> Path:
    """A folder with NAME.json for each recording."""

    def make(folder: Path) -> None:
        for name in {case["recording"] for case in CASES.values()}:
            (folder / f"{name}.json").write_text(json.dumps(_recorded(name)))

    packages = map(package_folder, ("oxitriage_probe", "oxitriage_sim"))
    sources = [Path(__file__), *(path for folder in packages for path in sorted(folder.glob("*.py")))]
    return cached("practice", [*map(Path.read_bytes, sources), *our_files().values()], make)
