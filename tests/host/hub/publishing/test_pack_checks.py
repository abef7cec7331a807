"""Packs that a phone could run, and that the hub must refuse or ask about."""

import copy
import json

import pytest
from sqlalchemy import insert, update

from oxitriage.hub.publishing import packs
from oxitriage.hub.publishing.pack_changes import PackChange
from oxitriage.hub.publishing.pack_checks import large_changes
from oxitriage.hub.storage import schema
from oxitriage_models import default_pack, load_pack
from tests.host.hub.clients import count, hidden_fields, make_visit, publish_a_pack, text_of
from tests.host.hub.conftest import on_one_database

pytestmark = on_one_database

SPO2_50 = (
    "Phones will refer when SpO2 is under 50% (hypoxaemia), where the shipped limit is 90%. "
    "A child with SpO2 between 50% and 90% will no longer be referred for it."
)


@pytest.fixture
def publish(hub, cli):
    def run(*args):
        result = cli("hub", "publish", hub.folder, *args)
        return result.status, " ".join(result.err.split())

    return run


def in_force(hub):
    with hub.database.reading() as connection:
        return packs.newest(connection)


def test_limits_that_contradict_each_other_are_refused_even_when_confirmed(hub, publish, supervisor):
    oxygen = "refer when SpO2 is under 96% (hypoxaemia), and review when SpO2 is under 94% (low_oxygen)."
    risk = "refer from a risk of 0.25%, and review from 15% (admission)."
    for option, value, cause in [
        ("--limit", "hypoxaemia=96", oxygen),
        ("--set", "admission.thresholds.refer=0.0025", risk),
        ("--limit", "fast_breathing=65", "at least 60/min (very_fast_breathing) from 365 days of age"),
        ("--limit", "very_high_fever=37", "review when temperature is at least 37.5 °C (fever), and refer"),
        ("--limit", "hypothermia=38", "refer when temperature is under 38 °C (hypothermia), and review"),
        ("--limit", "wasting=112", "MUAC is under 112 mm (wasting) from 183 days of age"),
    ]:
        status, output = publish(option, value, "--yes")
        assert (status, "contradict" in output, cause in output) == (2, True, True), output
    for form, cause in [({"hypoxaemia": "96"}, oxygen), ({"refer": "0.25"}, risk)]:
        response = supervisor.post("/packs", **form)
        assert (response.status_code, cause in text_of(response.text)) == (422, True)
    assert count(hub, "packs") == 0
    assert publish("--limit", "hypoxaemia=92", "--limit", "low_oxygen=92")[0] == 0  # No band for review.


def test_a_far_limit_is_put_in_words_and_needs_yes_once(hub, publish):
    status, output = publish("--limit", "hypoxaemia=50")
    assert (status, SPO2_50 in output, "--yes" in output, count(hub, "packs")) == (2, True, True, 0)
    assert publish("--limit", "hypoxaemia=50", "--yes")[0] == publish("--hide-score")[0] == 0
    assert publish("--back-to", "0")[0] == 0
    assert SPO2_50 in publish("--back-to", "1")[1]
    assert (publish("--back-to", "1", "--yes")[0], in_force(hub).document["limits"]) == (
        0,
        {"hypoxaemia": 50},
    )


def test_the_page_asks_first_and_then_signs_what_it_showed(hub, supervisor):
    edited = json.dumps(PackChange(limits={"hypoxaemia": 50})(default_pack()).document)
    page = supervisor.post("/packs", {"file": ("pack.json", edited)}, note="A trial").text
    assert (SPO2_50 in text_of(page), count(hub, "packs")) == (True, 0)
    form = hidden_fields(page, "/packs/confirmed")
    assert "tick the box" in supervisor.post("/packs/confirmed", **form).text
    assert supervisor.post("/packs/confirmed", **form, sure="on").status_code == 303
    assert (in_force(hub).document["limits"], "A trial" in supervisor.page("/packs")) == (
        {"hypoxaemia": 50},
        True,
    )

    supervisor.publish("/packs/0/again")
    form = hidden_fields(supervisor.post("/packs/1/again").text, "/packs/confirmed")
    publish_a_pack(hub)
    assert "in force has changed" in supervisor.post("/packs/confirmed", **form, sure="on").text
    assert count(hub, "packs") == 3


@pytest.mark.parametrize(
    ("change", "effect"),
    [
        ({"limits": {"hypoxaemia": 87, "low_oxygen": 91, "very_high_fever": 39.5, "long_cough": 17}}, None),
        ({"settings": {"admission.thresholds.refer": 0.5, "admission.thresholds.review": 0.075}}, None),
        ({"limits": {"hypoxaemia": 86}}, "between 86% and 90% will no longer be referred"),
        ({"limits": {"low_oxygen": 99}}, "between 94% and 99% will now be reviewed"),
        ({"limits": {"very_high_fever": 44}}, "between 40 °C and 44 °C will no longer be referred"),
        ({"limits": {"young_infant": 6}}, "between 6 days and 60 days will no longer be referred"),
        ({"limits": {"fast_breathing": 50}}, "between 40/min and 50/min will no longer be reviewed"),
        ({"limits": {"wasting": [{"from_days": 730, "limit": 125}]}}, "a child under 730 days of age"),
        ({"limits": {"wasting": 125}}, "the shipped rule starts at 183 days of age"),
        ({"settings": {"admission.thresholds.review": 0.0015}}, "between 0.15% and 15% will now be reviewed"),
        ({"settings": {"admission.thresholds.refer": 0.9}}, "between 25% and 90% will no longer be referred"),
    ],
)
def test_what_counts_as_far(database_url, change, effect):
    effects = large_changes(PackChange(**change)(default_pack()), default_pack())
    assert [effect in output for output in effects] == ([True] if effect else []), effects


def test_an_edited_pack_file_is_held_to_the_shipped_rules_too(database_url):
    document = copy.deepcopy(default_pack().document)
    rules = {"oedema": {"off": True}, "stridor": {"action": "review"}, "lethargic": {"urgency": "today"}}
    document["changes"] = {
        "rules": rules | {"severe_pallor": {"when": {"no": "severe_pallor"}}},
        "treatments": {"amoxicillin": {"days": 50}},
    }
    document["models"][0]["model"]["thresholds"][0]["at_least"] = 0.9
    *changed, threshold = large_changes(load_pack(document), default_pack())
    assert changed == [
        "The rule lethargic will refer today, where the shipped rule refers now.",
        "A child will no longer be referred by the rule stridor.",
        "The rule severe_pallor will refer on other findings than the shipped rule does.",
        "A child will no longer be referred by the rule oedema.",
        "The treatment amoxicillin will have days 50, where the shipped one has days 5.",
    ]
    assert threshold.startswith("Phones will refer from a risk of 90% (admission)")


def test_a_pack_with_no_change_is_not_published(hub, publish, supervisor):
    for _ in range(2):
        same = [
            [],
            ["--show-score"],
            ["--limit", "low_oxygen=94"],
            ["--set", "admission.thresholds.refer=0.25"],
        ]
        for args in [*same, ["--back-to", count(hub, "packs")]]:
            status, output = publish(*args)
            assert (status, "same as the pack in force" in output) == (2, True), args
        assert "same as the pack in force" in supervisor.post("/packs", note="Only a note").text
        version = publish_a_pack(hub)
    assert version == 2


def test_a_contradictory_pack_from_before_these_checks_opens_and_can_be_put_right(
    hub, phone, supervisor, publish
):
    old = PackChange(limits={"hypoxaemia": 96}, settings={"admission.thresholds.refer": 0.0025})(
        default_pack()
    )
    payload = json.dumps({**old.document, "name": "programme", "version": 1})
    row = {
        "version": 1,
        "user_name": "admin",
        "at_s": 0,
        "note": "",
        "envelope": json.dumps(hub.keys.sign(payload)),
    }
    with hub.database.writing() as connection:
        connection.execute(insert(schema.packs), row)
        connection.execute(update(schema.programme).values(last_pack_number=1))
    phone.sync(visit := make_visit(pack=load_pack(payload), found={"spo2_pct": 95}))
    assert "under 96%" in supervisor.words(f"/visits/{visit['id']}")
    assert "hypoxaemia = 96" in supervisor.words("/packs")
    assert "contradict" in publish("--hide-score")[1]
    assert publish("--limit", "hypoxaemia=null", "--set", "admission.thresholds.refer=0.25")[0] == 0
