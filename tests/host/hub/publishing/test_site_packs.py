"""Each site's pack: its own changes over the programme's, and numbers that its phones will accept."""

import json

import pytest

from oxitriage.errors import BadInput
from oxitriage.files.output import Output
from oxitriage.hub import backup, workers
from oxitriage.hub.access import phones
from oxitriage.hub.patients import visits
from oxitriage.hub.patients.intake import receive_file
from oxitriage.hub.publishing import packs
from oxitriage.hub.publishing.pack_changes import PackChange, is_silent
from oxitriage.hub.publishing.score_modes import mode_of
from oxitriage.hub.storage.programme import open_hub
from oxitriage_models import default_pack, load_model, load_pack
from tests.host.hub.clients import Phone, hidden_fields, make_visit
from tests.host.hub.conftest import on_one_database
from tests.host.hub.publishing.test_packs import decide, fetched, risks

HIGH = {"limits": {"hypoxaemia": 87, "low_oxygen": 91}}


@pytest.fixture
def highlander(hub, http, phone):
    return Phone.invited(hub, http, "Worker H", site="Highland")


def publish(hub, site=None, **change):
    return packs.publish(hub, PackChange(**change), site=site, note="", confirmed=True, by="test")


def at(hub, site):
    with hub.database.reading() as connection:
        return packs.newest(connection, site)


def updated(phone, *, by_file=None):
    """Take the pack on offer as the app does, only if its number is higher. Returns the one in use."""
    if by_file:
        receipt = phone.open(receive_file(by_file, phone.file(), by="test").file)
        offered = load_pack(phone.open(receipt["pack"])) if "pack" in receipt else None
    else:
        offered = fetched(phone) if phone.sync()["pack_version"] else None
    if offered and offered.version > phone.state.get("pack_version", 0):
        phone.pack, phone.state["pack_version"] = offered, offered.version
    return getattr(phone, "pack", default_pack())


def move(hub, worker, site):
    with hub.database.writing() as connection:
        workers.move(hub, connection, phones.by_worker(connection, worker), site, by="test")


@pytest.mark.parametrize("by_file", [False, True])
def test_each_phone_gets_its_site_s_pack_and_the_new_site_s_after_a_move(hub, phone, highlander, by_file):
    def at_88(some_phone):
        return decide(updated(some_phone, by_file=by_file and hub), spo2_pct=88).action

    publish(hub, "HIGHLAND", **HIGH)
    assert (at_88(highlander), at_88(phone)) == ("review", "refer")
    # The lowland's pack is the shipped one, which has no number.
    move(hub, "Worker H", "north")
    assert at_88(highlander) == "refer"
    move(hub, "Worker H", "Highland")
    assert (at_88(highlander), at_88(phone)) == ("review", "refer")
    move(hub, "Worker H", "")
    assert (at_88(highlander), decide(at(hub, "Highland"), spo2_pct=88).action) == ("refer", "review")


def test_a_phone_that_was_given_another_site_s_file_is_put_right(hub, phone, highlander):
    phone.state["pack_version"] = publish(hub, "Highland", **HIGH)
    assert (decide(updated(phone), spo2_pct=88).action, updated(phone).version) == ("refer", 2)


@on_one_database
def test_the_programme_s_changes_reach_every_site_and_leave_its_own(hub, phone, highlander):
    publish(hub, "Highland", limits={"hypoxaemia": 87}, hospital="  St Anne's ")
    publish(hub, limits={"hypoxaemia": 87, "low_oxygen": 93}, settings={"malaria.tests": "short"})
    publish(hub, "Highland", settings={"malaria.malaria_area": False})
    publish(hub, limits={"hypoxaemia": 91})
    high, low = updated(highlander), updated(phone)
    assert (high.document["limits"], high.malaria) == ({"hypoxaemia": 87, "low_oxygen": 93}, (False, "short"))
    assert (low.document["limits"], low.malaria) == ({"hypoxaemia": 91, "low_oxygen": 93}, (True, "short"))
    assert (high.document["hospital"], "hospital" in low.document) == ("St Anne's", False)

    publish(hub, "Highland", limits={"hypoxaemia": None})
    assert updated(highlander).document["limits"]["hypoxaemia"] == 91


@on_one_database
def test_a_change_that_contradicts_one_site_is_signed_for_none(hub, highlander):
    publish(hub, "Highland", limits={"low_oxygen": 91})
    with pytest.raises(BadInput, match=r"Highland.*contradict"):
        publish(hub, limits={"hypoxaemia": 92})
    assert (at(hub, "Highland").version, at(hub, None)) == (1, default_pack())


@on_one_database
def test_thresholds_never_pass_to_a_model_that_they_were_not_chosen_for(hub, highlander):
    def model(version):
        return load_model({**load_model("admission").document, "version": version})

    publish(hub, settings={"admission.thresholds.refer": 0.3})
    publish(hub, "Highland", files=[model("highland")])
    publish(hub, "North", settings={"admission.thresholds.review": 0.2})
    assert (risks(at(hub, "Highland")), risks(at(hub, "North"))) == ([0.25, 0.15], [0.3, 0.2])
    with pytest.raises(packs.NeedsConfirmation, match=r"At North.*admission.thresholds.review"):
        packs.publish(hub, PackChange(files=[model("refit")]), note="", by="test")
    publish(hub, files=[model("refit")])
    assert [(at(hub, site).models[0].version, risks(at(hub, site))) for site in ("Highland", "North")] == [
        ("highland", [0.25, 0.15]),
        ("refit", [0.25, 0.15]),
    ]


@on_one_database
def test_a_site_s_doses_never_meet_the_programme_s_tablets_nor_its_weather_another_station_s(hub, highlander):
    def formulary(**amoxicillin):
        return load_pack({**default_pack().document, "changes": {"medicines": {"amoxicillin": amoxicillin}}})

    def day(number):
        return {"date": f"2027-01-0{number}", "temp_c": 20}

    publish(hub, "Highland", files=[formulary(by_age=[{"from_days": 60, "dose": 2}])])
    climate = {"diarrhoea-viral.site": "kenya", "diarrhoea-viral.use": ["climate"]}
    publish(hub, files=[formulary(strength_mg="125")], weather=[day(1)], settings=climate)
    publish(hub, "Highland", weather=[day(2)])
    publish(hub, "Highland", weather=[day(3)])
    publish(hub, "North", **HIGH)
    publish(hub, weather=[day(4)])
    found = [
        (pack.protocol.medicines["amoxicillin"].strength_mg, pack.document["models"][2]["weather"])
        for pack in (at(hub, "Highland"), at(hub, "North"))
    ]
    assert found == [("250", [day(2), day(3)]), ("125", [day(1), day(4)])]


@on_one_database
def test_a_silent_study_holds_at_every_site_and_a_site_s_own_outlives_it(hub, highlander):
    def silent():
        return [is_silent(at(hub, site)) for site in ("Highland", "North")]

    publish(hub, "North", **HIGH)
    publish(hub, "Highland", hide_score=True)
    assert silent() == [True, False]
    publish(hub, hide_score=True)
    with pytest.raises(BadInput, match="holds at every site"):
        publish(hub, "North", hide_score=False)
    packs.roll_back(hub, 0, site="North", by="test")
    publish(hub, "Highland", **HIGH)
    assert silent() == [True, True]
    publish(hub, hide_score=False)
    assert silent() == [True, False]


@on_one_database
def test_a_score_that_a_site_hid_does_not_decide_after_the_programme_s_silent_study(hub, highlander):
    publish(hub, "Highland", admission_score="hide")
    publish(hub, hide_score=True)
    publish(hub, "Highland", **HIGH)
    publish(hub, hide_score=False)
    assert [mode_of(at(hub, site)) for site in ("Highland", "North")] == ["hide", "decide"]


@on_one_database
def test_going_back_at_a_site_keeps_the_programme_s_later_changes_and_the_reverse(hub, highlander, cli):
    def limits():
        return updated(highlander).document.get("limits", {})

    publish(hub, "Highland", limits={"hypoxaemia": 88})
    args = "--site", "highland", "--limit", "hypoxaemia=87", "--hospital", "St Anne's"
    assert cli("hub", "publish", hub.folder, *args).status == 0
    publish(hub, limits={"low_oxygen": 93})
    assert "Highland: pack 4; hypoxaemia = 87; hospital = St Anne's" in cli("hub", "site", hub.folder).out
    assert json.loads(cli("hub", "pack", hub.folder, "--site", "Highland").out)["version"] == 4
    assert "was for Highland" in cli("hub", "publish", hub.folder, "--back-to", "1").err
    packs.roll_back(hub, 1, site="Highland", by="test")
    assert limits() == {"hypoxaemia": 88, "low_oxygen": 93}
    packs.roll_back(hub, 0, by="test")
    assert limits() == {"hypoxaemia": 88}
    packs.roll_back(hub, 3, site="Highland", by="test")  # The programme's, from when Highland had 87.
    assert limits() == {"hypoxaemia": 87}
    packs.roll_back(hub, 0, site="Highland", by="test")
    assert limits() == {}


@on_one_database
def test_the_programme_s_file_says_which_sites_it_is_not_for(hub, highlander, supervisor, cli, tmp_path):
    publish(hub, "Highland", **HIGH)
    saved = cli("hub", "publish", hub.folder, "--hospital", "St Anne's", "--out", tmp_path / "pack.json")
    assert "This file is not for Highland" in saved.err
    assert "Save its file Not for Highland" in supervisor.words("/packs")
    assert "Not for" not in supervisor.words("/packs?site=North")


@on_one_database
def test_the_site_s_page_ends_in_the_preview_and_an_empty_field_follows_the_programme(hub, phone, supervisor):
    def sign(**typed):
        form = hidden_fields(supervisor.page("/sites/1"), "/sites/1/pack")
        shown = {name.removeprefix("was_"): value for name, value in form.items() if name.startswith("was_")}
        supervisor.publish("/sites/1/pack", **form | shown | typed)
        return updated(phone)

    publish(hub, limits={"hypoxaemia": 89})
    pack = sign(hypoxaemia="87,5", hospital="<St Anne's>", malaria_area="False", positivity="7", site="mali")
    assert (pack.document["limits"], pack.malaria.is_area) == ({"hypoxaemia": 87.5}, False)
    assert (pack.document["models"][3]["positivity"], pack.document["models"][2]["site"]) == (0.07, "mali")
    assert "North 1 2 87.5% 94% &lt;St Anne's&gt; no" in supervisor.words("/sites")
    pack = sign(hypoxaemia="", hospital="")
    assert (pack.document["limits"], "hospital" in pack.document) == ({"hypoxaemia": 89}, False)
    assert (pack.malaria.is_area, at(hub, None).malaria.is_area) == (False, True)


@on_one_database
@pytest.mark.parametrize("by_going_back", [False, True])
def test_a_change_that_the_programme_shares_can_still_be_dropped(hub, phone, supervisor, by_going_back):
    publish(hub, "North", limits={"hypoxaemia": 87}, hospital="St Anne's")
    publish(hub, limits={"hypoxaemia": 87})
    if by_going_back:
        supervisor.publish("/packs/0/again?site=North")
    else:
        supervisor.publish("/sites/1/pack", hypoxaemia="", was_hypoxaemia="87")
    publish(hub, limits={"hypoxaemia": 90})
    assert decide(updated(phone), spo2_pct=88).action == "refer"


def test_the_low_oxygen_alert_goes_by_the_visit_s_own_pack(hub, phone, highlander, supervisor):
    publish(hub, "Highland", **HIGH)
    publish(
        hub, "North", limits={"hypoxaemia": [{"from_days": 0, "limit": 90}, {"from_days": 365, "limit": 92}]}
    )
    for sender, spo2_pct, name in ((highlander, 88, "Well"), (highlander, 86, "High"), (phone, 91, "Low")):
        visit = make_visit(name=f"Zz{name}", pack=updated(sender))
        sender.sync(visit | {"answers": visit["answers"] | {"spo2_pct": spo2_pct}})
    assert "2 children with very low oxygen were not referred" in supervisor.words("/")
    listed = supervisor.words("/visits?kind=hypoxaemia_not_referred")
    assert [name for name in ("Well", "High", "Low") if f"Zz{name}" in listed] == ["High", "Low"]


def test_a_restore_keeps_later_names_and_moves_and_after_a_loss_every_site_can_be_signed_again(
    hub, phone, highlander, cli, tmp_path
):
    secret = "a long enough passphrase"
    publish(hub, "Highland", **HIGH)
    highlander.sync(visit := make_visit())
    backup.back_up(hub, Output(saved := tmp_path / "backup"), secret, by="test")
    for args in (
        ["site", "highland", "--rename", "Hills"],
        ["site", "North", "--rename", "Highland"],
        ["worker", "Worker H", "--rename", "Worker J", "--site", "highland"],
        ["worker", "Worker A", "--rename", "Worker H"],
    ):
        assert cli("hub", args[0], hub.folder, *args[1:]).status == 0
    lost_version = publish(hub, "Hills", limits={"hypoxaemia": 88})

    backup.restore(saved, tmp_path / "after", secret, after=hub, by="test")
    with open_hub(tmp_path / "after") as new, new.database.reading() as connection:
        assert [(p.worker, p.site) for p in phones.listed(connection)] == [
            ("Worker H", "Highland"),
            ("Worker J", "Highland"),
        ]
        assert visits.case(connection, visit["id"]).summary.site == "Hills"
        assert packs.newest(connection, "Hills").document["limits"]["hypoxaemia"] == 88

    backup.restore(saved, tmp_path / "lost", secret, after=backup.LostHub("admin", secret), by="test")
    with open_hub(tmp_path / "lost") as new:
        publish(new, "North", limits={"hypoxaemia": 91})
        publish(new)
        assert at(new, "Highland").version > lost_version
        assert at(new, "Highland").document["limits"] == HIGH["limits"]
        with pytest.raises(BadInput, match="the same as the pack in force"):
            publish(new)
