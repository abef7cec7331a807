"""The indicators worked out from `export cohort --dates`, as docs/supervisor/reports.md defines them.

It shares no code with the hub. A truth is True, False, or None where the cohort does not say.
"""

from collections import defaultdict
from datetime import date, timedelta

MEDICINES = "amoxicillin", "artemether_lumefantrine", "rectal_artesunate", "ors", "zinc"
SIGNS = "convulsions", "unconscious", "lethargic", "unable_to_drink", "vomits_everything"


def yes(cell):
    return {"1": True, "0": False, "": None}[cell]


def either(*truths):
    return True if any(truths) else None if None in truths else False


def items(cell):
    return [] if cell in ("", "none") else [item.split() for item in cell.split("; ")]


def pneumonia(row):
    if "pneumonia" in row["classifications"].split("; "):
        return True
    if not row["breaths_per_min"] or not row["age_days"]:
        return None
    is_fast = float(row["breaths_per_min"]) >= (50 if float(row["age_days"]) < 365 else 40)
    return is_fast and not row["classifications"]


def medicines(row):
    given = {name: None for name, *_ in items(row["treatments"])}
    given |= {name: False for name, *_ in items(row["treatments_withheld"])}
    given |= {name: False for name, *why in items(row["treatments_not_given"]) if why != ["taking"]}
    return given | {name: True for name, *_ in items(row["treatments_given"])}


def revisit(row, cohort):
    if not row["revisit_days"] or row["admitted"] in ("at_once", "later"):
        return (None if not row["treatments"] and row["final_action"] != "refer" else False), None
    others = [other for other in cohort if other["child"] == row["child"] and other is not row]
    if any(other["revisit_of"] == row["visit"] for other in others):
        return True, True
    if not row["date"]:
        return True, None  # These tests' undated visits have only just arrived.
    last_day = str(date.fromisoformat(row["date"]) + timedelta(int(row["revisit_days"]) + 6))
    in_time = [row["date"] < other["date"] <= last_day if other["date"] else None for other in others]
    return True, either(*in_time, None if str(date.today()) <= last_day else False)


def truths(row, cohort):
    """By indicator, whether the visit is in its denominator, and whether it then counts."""
    test, given, absent = row["malaria_test"], medicines(row), False if row["treatments"] else None
    advised = [name for name, *_ in items(row["treatments"])]
    old_enough = float(row["age_days"]) >= 183 if row["age_days"] else None
    cough = either(yes(row["cough"]), yes(row["difficult_breathing"]))
    fever = either(yes(row["fever"]), float(row["temp_c"] or 0) >= 37.5)
    any_missed = either(*(was_given if was_given is None else not was_given for was_given in given.values()))
    return {
        "visits": (True, True),
        "danger_sign": (True, either(*(yes(row[sign]) for sign in SIGNS))),
        "pneumonia": (cough, pneumonia(row)),
        "diarrhoea": (True, yes(row["diarrhoea"])),
        "malaria_positive": (True, test == "positive"),
        "malaria_tested": (fever, test in ("positive", "negative")),
        "muac_measured": (old_enough, row["muac_mm"] != ""),
        "antibiotic_advised": (
            True,
            "amoxicillin" in advised or (None if set(advised) - set(MEDICINES) else absent),
        ),
        "medicines_given": (bool(given) or absent, None if any_missed is None else not any_missed),
        **{f"{name}_given": (name in given or absent, given.get(name)) for name in MEDICINES},
        "urgent_referral": (True, row["final_urgency"] == "now"),
        "other_referral": (True, row["final_urgency"] == "today"),
        "referral_completed": (
            row["final_action"] == "refer",
            {"arrived": True, "not_arrived": False}.get(row["referral"]),
        ),
        "revisit_done": revisit(row, cohort),
    }


def place(row):
    """Its month, site, worker, age band and sex."""
    age = row["age_days"] and ("under_60_days" if float(row["age_days"]) < 60 else "from_60_days")
    return row["date"][:7], row["site"], row["worker"], age or "unknown_age", row["sex"] or "unknown_sex"


def visits_behind(cohort):
    """The visits' IDs, by indicator and part."""
    found = defaultdict(set)
    for row in cohort:
        for name, (is_eligible, counts) in truths(row, cohort).items():
            parts = {
                "numerator": is_eligible and counts,
                "denominator": is_eligible,
                "unknown": is_eligible is None or (is_eligible and counts is None),
            }
            for part in filter(parts.get, parts):
                found[name, part].add(row["visit"])
    return found
