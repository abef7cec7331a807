"""Children, packs and model files for the tests."""

import copy
import json
from pathlib import Path

from hypothesis import strategies as st

from oxitriage_models import default_pack, load_pack
from oxitriage_models.documents import shipped

FIXTURES = Path(__file__).parents[1] / "fixtures"
DANGER_SIGNS = [
    "convulsions", "unconscious", "lethargic", "unable_to_drink", "vomits_everything", "stridor",
    "chest_indrawing", "respiratory_distress", "severe_pallor", "oedema", "blood_in_stool", "other_problem",
]  # fmt: skip
_COLD = {"age_days": 427, "breaths_per_min": 33, "temp_c": 37.0, "spo2_pct": 98, "muac_mm": 145}


def child(**changes):
    """A one-year-old with a cold, who goes home, changed as given. None takes an answer away."""
    answers = {**_COLD, "cough": True, "cough_days": 2}
    answers |= {"diarrhoea_days": 2} if changes.get("diarrhoea") else {}
    answers |= {"fever_days": 1} if changes.get("fever") or (changes.get("temp_c") or 0) >= 37.5 else {}
    complete = default_pack().all_clear(**answers | changes)
    return {name: answer for name, answer in (complete | changes).items() if answer is not None}


def pack_document(*models, **entries):
    models = [model if isinstance(model, dict) else {"model": model} for model in models]
    return {
        "format": "oxitriage-pack",
        "format_version": 1,
        "name": "test",
        "version": 2,
        "models": models,
    } | entries


def pack(*models, **entries):
    return load_pack(pack_document(*models, **entries))


def document(name, **changes):
    return copy.deepcopy(shipped(f"models/{name}") | changes)


def custom_model(**changes):
    return json.loads((FIXTURES / "model-v1.json").read_text()) | changes


def keys(messages):
    return [getattr(message, "message", message).key for message in messages]


def _around(*limits, step, within):
    """Values on or next to a limit, or anywhere in the range."""
    near = [round(limit + side * step, 2) for limit in limits for side in (-1, 0, 1)]
    return st.sampled_from(near) | st.floats(*within)


@st.composite
def children(draw):
    """Fully assessed children. Most have few findings, so that many go home and many nearly do."""
    signs = draw(st.sets(st.sampled_from([*DANGER_SIGNS, "difficult_breathing", "irritable"]), max_size=1))
    signs = signs if draw(st.booleans()) else set()
    answers = dict.fromkeys(signs, True) | {
        "age_days": draw(st.integers(60, 1826)),
        "cough": draw(st.booleans()),
    }
    abnormal = {
        "age_days": _around(60, 183, 365, 1826, step=1, within=(0, 3000)).map(round),
        "breaths_per_min": _around(15, 20, 40, 50, 60, 70, step=0.1, within=(4, 150)),
        "temp_c": _around(35.5, 37.5, 40, step=0.01, within=(25, 45)),
        "spo2_pct": _around(90, 94, step=0.01, within=(30, 100)),
        "pulse_bpm": _around(60, 160, 180, 220, step=1, within=(20, 350)),
        "muac_mm": _around(110, 115, 125, step=0.1, within=(50, 220)),
        "fever": st.just(True),
        "diarrhoea": st.just(True),
    }
    answers |= {
        name: draw(abnormal[name])
        for name in sorted(draw(st.sets(st.sampled_from(sorted(abnormal)), max_size=3)))
    }
    answers["cough_days"] = draw(st.sampled_from([1, 3, 13, 14])) if answers["cough"] else None
    if answers.get("diarrhoea"):
        answers["diarrhoea_days"] = draw(st.sampled_from([1, 13, 14]))
        answers |= {
            sign: draw(st.booleans()) for sign in ("sunken_eyes", "drinking_poorly", "skin_pinch_very_slow")
        }
    if answers.get("fever") or answers.get("temp_c", 0) >= 37.5:
        answers |= {"fever_days": draw(st.sampled_from([1, 6, 7])), "stiff_neck": draw(st.booleans())}
    return child(**answers)


_FURTHER_SIGNS = [
    "bleeding", "jaundice", "hiv", "rash", "thirsty", "skin_pinch_slow", "cholera_suspected", "cannot_go",
    "allergy_amoxicillin", "allergy_antimalarial", "taking_amoxicillin", "taking_antimalarial",
    "recent_antimalarial", "out_of_amoxicillin", "out_of_antimalarial", "out_of_rectal_artesunate",
    "out_of_ors", "out_of_zinc",
]  # fmt: skip


@st.composite
def eventful_children(draw):
    """Fully assessed children, most of whom need a medicine, often at the edge of one of its bands."""
    answers = draw(children())
    illnesses = [
        {"cough": True, "cough_days": 2, "breaths_per_min": 52},
        {
            "fever": True,
            "fever_days": 2,
            "malaria_test": draw(st.sampled_from(["positive", "negative", "not_done"])),
        },
        {"diarrhoea": True, "diarrhoea_days": 2},
        {"age_days": draw(_around(60, 183, 365, 730, 1096, 1827, step=1, within=(0, 3000)).map(round))},
        {"weight_kg": draw(_around(5, 15, step=0.1, within=(2, 25)))},
        {"spo2_pct": draw(_around(93, step=0.1, within=(88, 96)))},
        {"pulse_bpm": draw(_around(80, step=1, within=(55, 100)))},
        {
            "progress": draw(st.sampled_from(["better", "same", "worse"])),
            "days_treated": draw(st.integers(2, 3)),
        },
    ]
    for illness in draw(st.lists(st.sampled_from(illnesses), max_size=4)):
        answers |= illness
    signs = draw(st.sets(st.sampled_from(_FURTHER_SIGNS), max_size=2))
    return default_pack().all_clear(**answers | dict.fromkeys(signs, True))
