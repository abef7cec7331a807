"""Made-up finished visits, for a phone that has been in use for a while."""

import random
import uuid
from datetime import UTC, datetime, timedelta

from oxitriage_models import consult, default_pack

_SYLLABLES = ["a", "bi", "da", "fa", "ha", "ja", "ka", "li", "ma", "na", "ra", "sa", "ta", "wa", "yu", "zo"]
_CHILDREN = [
    {"cough": True, "cough_days": 2, "breaths_per_min": 33, "spo2_pct": 98},
    {"cough": True, "cough_days": 3, "breaths_per_min": 46, "spo2_pct": 96},
    {"cough": True, "cough_days": 4, "breaths_per_min": 58, "spo2_pct": 87},
]


def caseload(count, *, days_ago=lambda number: number / 40, names=(), reading=None):
    """The newest first. By default 40 a day, up to now. `tried` is the try at oximetry that each holds."""
    rng, visits = random.Random(count), []
    answered = [
        default_pack().all_clear(age_days=430, temp_c=37.0, muac_mm=145, **child) for child in _CHILDREN
    ]
    decided = [(answers, consult(answers).to_json(keyed=True, with_hidden=True)) for answers in answered]

    def word():
        return "".join(rng.choices(_SYLLABLES, k=rng.randint(2, 4))).title()

    def new_id():
        return str(uuid.UUID(int=rng.getrandbits(128), version=4))

    for number in range(count):
        started = datetime.now(UTC) - timedelta(days=days_ago(number))
        times = dict.fromkeys(
            ("started_at", "finished_at", "saved_at"), started.isoformat(timespec="seconds")
        )
        answers, decision = decided[number % len(decided)]
        child = {
            "id": new_id(),
            "name": names[number] if number < len(names) else f"{word()} {word()}",
            "born_on": str(started.date() - timedelta(days=answers["age_days"])),
            "caregiver": word(),
            "village": word(),
            "telephone": f"0{rng.randrange(10**9):09d}",
        }
        visit = {"format": "oxitriage-visit", "format_version": 1, "id": new_id(), "revision": 1, **times}
        visit |= {
            "child": child,
            "consent": True,
            "answers": answers,
            "decision": decision,
            "app_version": "0.1.0",
        }
        visit |= {
            "confirmed": [],
            "oximetry": [reading] if reading else [],
            "tap_times_s": [],
            "sources": {},
            "not_measured": {},
            "shown": {},
        }
        visits.append(visit)
    return visits
