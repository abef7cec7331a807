"""The replay that comes before a pack is signed, on the page and on the command line."""

import json
import random
import re
import sys
from collections import Counter

import pytest

from oxitriage.hub.access import accounts
from oxitriage.hub.next_pack import preview
from oxitriage.hub.publishing import packs
from oxitriage.hub.publishing.pack_changes import PackChange
from oxitriage_models import consult, default_pack, load_pack
from tests.host.hub.clients import (
    PASSWORD,
    Phone,
    Supervisor,
    count,
    hidden_fields,
    make_visit,
    outcome,
    real_visits,
    revised,
    text_of,
)
from tests.host.hub.conftest import on_one_database

HIGHLAND = {"hypoxaemia": 87, "low_oxygen": 91}
ADVISE = PackChange(admission_score="advise")


def replays(hub, change, site=None):
    with hub.database.reading() as connection:
        return preview.replays(connection, packs.plan(connection, change, site), with_simulated=False)


def in_force(hub, site=None):
    with hub.database.reading() as connection:
        return packs.newest(connection, site)


def followed_up(name, found, ago=10, **news):
    visit = make_visit(name=name, ago=ago, found=found)
    return revised(visit, outcome=outcome(visit, **news))


@pytest.fixture
def hypoxic(hub, phone):
    """Children whom only the limit of 90% refers, since the score advises."""
    packs.publish(hub, ADVISE, note="", confirmed=True, by="test")
    visits = [
        followed_up("Admitted", {"spo2_pct": 88}, admitted="at_once"),
        followed_up("Dead", {"spo2_pct": 89}, died=True),
        followed_up("Recovered", {"spo2_pct": 88}, admitted="no"),
        followed_up("Sicker", {"spo2_pct": 80}, died=True),
        followed_up("Wasted", {"spo2_pct": 88, "muac_mm": 110}, admitted="later"),
        followed_up("Earlier", {"spo2_pct": 88}, ago=100, died=True),
        followed_up("Simulated", {"spo2_pct": 88}, died=True) | {"simulated": True},
    ]
    phone.sync(*visits)
    return {visit["child"]["name"]: visit["child"]["id"] for visit in visits}


@on_one_database
def test_each_site_is_replayed_under_its_own_packs_as_its_phones_would_decide(hub, http, phone):
    made = real_visits(120, 30)
    by_site = {"North": made[:60], "Peak": made[60:]}
    phone.sync(*by_site["North"])
    Phone.invited(hub, http, "Worker B", site="Peak").sync(*by_site["Peak"])
    Phone.invited(hub, http, "Worker C", site="Quiet")
    packs.publish(hub, PackChange(limits=HIGHLAND), site="Peak", note="", by="test")
    change = ADVISE
    found, old = replays(hub, change), {site: in_force(hub, site) for site in by_site}
    assert (list(found), found["Quiet"]) == (["North", "Peak", "Quiet"], None)
    assert list(replays(hub, change, "peak")) == ["Peak"]

    packs.publish(hub, change, note="", confirmed=True, by="test")
    for site, visits in by_site.items():
        for side, pack in (("old", old[site]), ("new", in_force(hub, site))):
            decisions = [consult(visit["answers"], pack) for visit in visits]
            urgencies = Counter(decision.urgency for decision in decisions)
            antibiotics = sum(d.medicine.name == "amoxicillin" for one in decisions for d in one.care.doses)
            expected = [urgencies["now"], urgencies["today"], len(visits) - urgencies[None], antibiotics]
            assert [getattr(row, side) for row in found[site].counts[:4]] == expected
            assert min(expected[0], antibiotics) > 0
    assert found["North"].counts[1].old > found["North"].counts[1].new


def test_the_page_names_each_child_who_would_lose_a_referral_and_then_signs(hub, supervisor, hypoxic):
    page = supervisor.post("/packs", **HIGHLAND).text
    words = text_of(page)
    assert "Refer now 100.0 20.0 −80.0 Refer today 0.0 20.0 +20.0" in words  # noqa: RUF001
    assert re.search(r"no longer be referred \(2\) Dead .* Admitted .* no longer at once \(1\) Wasted", words)
    assert re.findall(r'href="/children/([^"]+)', page) == [
        hypoxic[n] for n in ("Dead", "Admitted", "Wasted")
    ]
    assert count(hub, "packs") == 1
    assert supervisor.post(
        "/packs/confirmed", **hidden_fields(page, "/packs/confirmed"), sure="on"
    ).is_redirect
    assert in_force(hub).document["limits"] == HIGHLAND


@on_one_database
def test_a_script_still_publishes_and_a_dry_run_or_a_no_does_not(cli, hub, hypoxic, monkeypatch):
    words = "hub", "publish", hub.folder, "--limit", "hypoxaemia=87"
    shown = cli(*words, "--dry-run").out
    assert f"Died, and no longer referred: http://localhost:8600/children/{hypoxic['Dead']}" in shown
    assert ("Dead" in shown, count(hub, "packs")) == (False, 1)
    with monkeypatch.context() as terminal:
        terminal.setattr(sys.modules["oxitriage.commands.hub.publishing"], "_is_attended", lambda: True)
        terminal.setattr("typer.confirm", lambda *_, **__: False)
        assert (cli(*words).status, count(hub, "packs")) == (2, 1)
    done = cli(*words)
    assert (done.status, done.out, hypoxic["Dead"] in done.err) == (0, "2\n", True)


@on_one_database
def test_the_visits_that_lack_an_answer_to_a_new_question_are_counted(hub, phone):
    phone.sync(
        make_visit(), make_visit(found={"cough": True, "cough_days": 2}), make_visit(found={"spo2_pct": None})
    )
    asked = {"kind": "yes_no", "optional": True, "ask_when": {"yes": "cough"}}
    wording = {"label.night_cough": "cough at night", "question.night_cough": "Does she cough at night?"}
    additions = {"changes": {"questions": {"night_cough": asked}}, "wording": {"en": wording}}
    new = load_pack(json.dumps({**default_pack().document, **additions}))
    replay = replays(hub, PackChange(files=[new]))["North"]
    assert (replay.lacking, list(replay.lacking_by_question.values())) == (2, [1, 1])
    assert "2 visits lack an answer that the new pack asks for: cough at night (1)" in replay.cautions()[1]


@on_one_database
def test_the_admission_score_decides_advises_or_is_hidden(cli, hub, supervisor):
    child = default_pack().all_clear(
        age_days=90, cough=True, cough_days=1, temp_c=39, spo2_pct=94, muac_mm=126
    )

    def told():
        decision = consult(child | {"breaths_per_min": 49}, in_force(hub))
        return decision.action, decision.admission_risk is not None

    assert told() == ("refer", True)
    supervisor.publish("/packs", score="advise", was_score="decide")
    assert told() == ("review", True)
    assert cli("hub", "publish", hub.folder, "--admission-score", "hide").status == 0
    assert told() == ("review", False)
    supervisor.publish("/packs", score="decide", was_score="hide")
    assert told() == ("refer", True)
    assert cli("hub", "publish", hub.folder, "--hide-score").status == 0
    assert "silent study" in cli("hub", "publish", hub.folder, "--admission-score", "advise").err
    assert cli("hub", "publish", hub.folder, "--show-score", "--admission-score", "hide").status == 0
    assert [model.name for model in in_force(hub).models if model.hide_score] == ["admission"]


@on_one_database
def test_recalibrating_refuses_too_few_outcomes_and_with_enough_ends_in_the_preview(
    cli, hub, phone, supervisor, tmp_path
):
    made, chance = real_visits(300, 80), random.Random(1).random
    for visit in made:  # Far more admissions than the score expects, so that few visits are enough.
        risk = visit["decision"]["admission_risk"] or 0
        news = {"admitted": "at_once", "stayed_over_24h": True} if chance() < 3 * risk else {"admitted": "no"}
        visit["outcome"] = outcome(visit, **news)
    phone.sync(*made[:100])
    refused = supervisor.post("/packs/recalibrate", from_page="/packs/recalibrate")
    assert (refused.status_code, "needs at least 70 of each" in refused.text) == (422, True)
    phone.sync(*made[100:])
    assert "from 1 to 100" in supervisor.post("/packs/recalibrate", sensitivity="0.8").text
    assert "review is not below refer" in supervisor.post("/packs/recalibrate", sensitivity="100").text
    page = supervisor.post("/packs/recalibrate", sensitivity="80").text
    assert ("North 300 visits" in text_of(page), count(hub, "packs")) == (True, 0)
    supervisor.post("/packs/confirmed", **hidden_fields(page, "/packs/confirmed"), sure="on")

    cli("export", "cohort", hub.folder, tmp_path / "cohort.csv", "--dates")
    options = "--outcome", "admission", "--sensitivity", "refer=0.8", "--out", tmp_path / "model.json"
    assert cli("study", "recalibrate", tmp_path / "cohort.csv", *options).status == 0
    by_command, by_page = json.loads((tmp_path / "model.json").read_text()), in_force(hub).models[0].document
    assert by_page["thresholds"] == by_command["thresholds"]
    assert by_page["fits"][0]["intercept"] == pytest.approx(by_command["fits"][0]["intercept"])


@on_one_database
def test_a_login_for_one_site_previews_and_signs_for_that_site_alone(hub, http, hypoxic):
    Phone.invited(hub, http, "Worker B", site="South").sync(followed_up("Ours", {"spo2_pct": 88}, died=True))
    with hub.database.writing() as connection:
        accounts.add_supervisor(connection, "south", PASSWORD, by="test")
        accounts.set_sites(connection, "south", ["South"], by="test")
    (limited := Supervisor(http)).log_in("south")
    assert "North" not in limited.page("/packs") + limited.page("/packs/recalibrate")
    assert limited.post("/packs?site=North", **HIGHLAND).status_code == 404
    assert "Dead" not in limited.page("/referrals?kind=referred")
    page = limited.post("/packs", **HIGHLAND).text
    assert ("Ours" in page, "Dead" in page) == (True, False)
    form = hidden_fields(page, "/packs/confirmed") | {"sure": "on"}
    assert limited.post("/packs/confirmed", **form | {"site": ""}).status_code == 403
    assert limited.post("/packs/confirmed", **form).is_redirect
    assert [in_force(hub, site).document.get("limits") for site in ("South", "North")] == [HIGHLAND, {}]
