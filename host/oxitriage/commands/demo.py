import json
from enum import StrEnum
from typing import Annotated, Any

import typer

from oxitriage.commands.options.output import JsonOption
from oxitriage.commands.options.sources import LinkOption
from oxitriage.links.source import Source

app = typer.Typer()


class Child(StrEnum):
    WELL = "well"
    PNEUMONIA = "pneumonia"
    WRIGGLING = "wriggling"


# For each child: the history, and the answers other than "no". The probe and the taps supply the rest.
_VISITS: dict[Child, tuple[str, dict[str, Any]]] = {
    Child.WELL: (
        "14 months old, with a cough for two days",
        {"age_days": 427, "temp_c": 37.0, "muac_mm": 145, "cough": True, "cough_days": 2},
    ),
    Child.PNEUMONIA: (
        "8 months old, with a cough for four days and a temperature of 39.1 C",
        {"age_days": 244, "temp_c": 39.1, "muac_mm": 132, "cough": True, "cough_days": 4, "fever_days": 2},
    ),
    Child.WRIGGLING: (
        "2 years old, with a cough since yesterday, and no friend of the probe",
        {"age_days": 760, "temp_c": 37.2, "muac_mm": 152, "cough": True, "cough_days": 1},
    ),
}


@app.command()
def demo(
    child: Annotated[
        Child, typer.Argument(case_sensitive=False, help="The virtual child.")
    ] = Child.PNEUMONIA,
    link: LinkOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take a simulated child from light to action, through the real firmware. No hardware is needed."""
    from oxitriage.measuring.display import describe
    from oxitriage.terminal.clinical.decision_text import print_decision
    from oxitriage.terminal.session import spot_check_on
    from oxitriage.terminal.sources import open_feed
    from oxitriage_models import consult, default_pack
    from oxitriage_signal import tap_rate
    from oxitriage_sim.child import named_child

    story, answers = _VISITS[child]
    with open_feed(Source(link=link, simulate=child.value)) as feed:
        if not as_json:
            print("A simulated child and probe, through the real firmware.")
            print(f"The child is {story}.\n", flush=True)
        oximetry = spot_check_on(feed)
    breaths_per_min = tap_rate(named_child(child.value).taps_s(6)).breaths_per_min
    measured = {
        "spo2_pct": oximetry.spo2_pct,
        "pulse_bpm": oximetry.pulse_bpm,
        "breaths_per_min": breaths_per_min and round(breaths_per_min, 1),
    }
    spo2_failed = oximetry.spo2_pct is None
    decision = consult(default_pack().all_clear(**answers, **measured, spo2_failed=spo2_failed))
    if as_json:
        vitals = {"simulated": True, **measured, "sqi": oximetry.sqi, "oximetry": oximetry.as_json()}
        print(json.dumps(vitals | decision.to_json()))
        return
    print(
        *describe(oximetry), f"{'Breathing':<10} {breaths_per_min:.0f}/min, from simulated taps\n", sep="\n"
    )
    print_decision(decision)
