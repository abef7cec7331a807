import copy
import csv
import re

import pytest

from oxitriage.hub.exports import redcap, remote
from oxitriage.hub.publishing import packs
from oxitriage.hub.publishing.pack_changes import PackChange
from oxitriage_models import default_pack, load_pack
from tests.host.hub.clients import make_visit, revised
from tests.host.hub.conftest import on_one_database
from tests.host.hub.exports.redcap_stand_in import RESERVED, TOKEN, FakeRedcap


@pytest.fixture
def project(hub, cli, tmp_path, monkeypatch):
    """A stand-in set up from the generated dictionary. `project.send()` runs the import."""
    monkeypatch.setenv("REDCAP_TOKEN", TOKEN)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    assert cli("export", "redcap-dictionary", hub.folder, "dictionary.csv").status == 0
    stand_in = FakeRedcap((tmp_path / "dictionary.csv").read_text())
    stand_in.waits = []
    monkeypatch.setattr(remote, "sleep", stand_in.waits.append)
    with stand_in.serving() as url:
        stand_in.send = lambda *args: cli("export", "redcap", hub.folder, url, *args)
        yield stand_in


@on_one_database
def test_the_dictionary_follows_redcaps_rules(project):
    assert next(iter(project.fields)) == "visit"
    for name, row in project.fields.items():
        assert re.fullmatch("[a-z][a-z0-9_]{0,25}", name)
        assert not re.search("___|_$|_complete$|^redcap_", name)
        assert (len(row), bool(row[4]), row[3] in ("text", "yesno", "dropdown")) == (18, True, True)
        assert bool(row[5]) == (row[3] == "dropdown")


@pytest.fixture
def awkward_pack(hub):
    document = copy.deepcopy(default_pack().document)
    names = [*RESERVED, "oxi_action", "oxitriage_visit_complete", "itch___1", "itch_1", "itch_"]
    document["changes"] = {"questions": {name: {"kind": "yes_no", "section": "history"} for name in names}}
    document["wording"] = {"en": {f"{key}.{name}": name for name in names for key in ("label", "question")}}
    packs.publish(hub, PackChange(files=[load_pack(document)]), note="", by="test")
    return load_pack(document)


@on_one_database
def test_names_that_redcap_reserves_are_changed_in_dictionary_and_records_alike(awkward_pack, project, phone):
    phone.sync(
        visit := make_visit(pack=awkward_pack, found={"case": True, "oxi_action": True, "itch___1": True})
    )
    assert project.send().status == 0
    expected = {"oxi_action": "home", "oxi_oxi_action": "1", "oxi_case": "1", "oxi_new": "0", "itch": "0"}
    expected |= {"itch_1": "1", "oxi_itch_1": "0", "final_action": "home", "answer_action": "0"}
    assert {name: project.records[visit["id"]][name] for name in expected} == expected


def test_it_imports_in_paced_batches_and_again_without_doubling(project, crowd, named, phone):
    crowd(110)
    assert project.send().out == "Imported 111 of 111 visits.\n"
    assert (project.sizes, project.waits) == ([100, 11], [0.5, 0.5])
    assert (project.records[named["id"]]["admission"], "Zz" in str(project.records)) == ("1", False)
    phone.sync(revised(named, outcome={}))
    assert project.send().status == 0
    assert (len(project.records), project.records[named["id"]]["admission"]) == (111, "")


@on_one_database
def test_a_bad_row_is_held_back_and_the_rest_of_its_batch_goes_in(project, crowd, tmp_path):
    positive = {visit["id"] for visit in crowd(60) if visit["answers"].get("malaria_test") == "positive"}
    project.fields["malaria_test"][5] = "negative, negative"  # Somebody has edited the project.
    result = project.send("--held-back", "held.csv")
    assert (result.status, f"Held back {len(positive)} " in result.err) == (2, True)
    held = list(csv.DictReader((tmp_path / "held.csv").read_text().splitlines()))
    assert {(row["visit"], row["field"], row["value"]) for row in held} == {
        (v, "malaria_test", "positive") for v in positive
    }
    assert (len(project.records), positive & set(project.records)) == (60 - len(positive), set())


@on_one_database
def test_a_busy_server_and_a_lost_answer_are_tried_again(project, named):
    project.scripted = [(503, [named["id"]]), "drop", (429, b"")]
    assert (project.send().status, list(project.records), project.waits) == (
        0,
        [named["id"]],
        [0.5, 2, 10, 60],
    )


@on_one_database
def test_no_failure_passes_for_success(project, named, monkeypatch, hub, cli):
    for scripted, status, cause in [
        ([(503, {"error": "down"})] * 4, 1, "cannot be reached (HTTP 503)"),
        ([(429, b"Your IP address (127.0.0.1) has been banned due to suspected abuse.")], 1, "has banned"),
        ([(400, {"error": "x" * 200_000})], 2, "REDCap refused: xxx"),
        ([(200, {"count": 0})], 1, "did not answer as REDCap"),
        ([(200, b"<html>Log in</html>")], 1, "did not answer as REDCap"),
        ([(307, b"")], 1, "HTTP 307"),
        ([(200, ["1"])], 1, "other records"),
        ([(400, {"error": f"\x1b[2Jbad token {TOKEN}"})], 2, "bad token (hidden)"),
    ]:
        project.scripted = scripted
        result = project.send()
        assert (result.status, cause in result.err, "\x1b" in result.err) == (status, True, False), result.err
    assert "not found in the project as real data fields: born_on" in project.send("--identifiers").err
    monkeypatch.setenv("REDCAP_TOKEN", "F" * 32)
    assert "do not have permissions" in project.send().err
    monkeypatch.delenv("REDCAP_TOKEN")
    assert "set REDCAP_TOKEN" in project.send().err
    assert project.records == {}
    assert TOKEN not in cli("hub", "log", hub.folder).out


def test_the_token_never_travels_in_the_clear():
    with pytest.raises(redcap.BadInput, match="https://"):
        redcap.Project("http://redcap.invalid/api/", TOKEN)
