import json
import subprocess
import sys

import pytest

from tests.models.children import FIXTURES, child, pack
from tests.shared import shared


@pytest.fixture
def saved(tmp_path):
    def save(answers):
        path = tmp_path / "child.json"
        path.write_text(answers if isinstance(answers, str) else json.dumps(answers))
        return path

    return save


def test_the_thirteen_worked_children(cli, saved):
    for case in json.loads(shared("clinical/admission/children.json").read_text()):
        result = cli("assess", saved(case["child"]), "--json").json
        assert result["action"] == case["action"]
        assert result["admission_risk"] == pytest.approx(case["admission_risk"], abs=1e-4)
        assert result["reasons"]


@pytest.mark.parametrize(("no", "yes"), [(0, 1), (0.0, 1.0), ("no", "Yes"), ("FALSE", "TRUE")])
def test_yes_and_no_may_be_written_as_other_programs_do(cli, saved, no, yes):
    answers = child(stridor=True, cough_days=1)
    spelt = {
        name: (no, yes)[answer] if isinstance(answer, bool) else answer for name, answer in answers.items()
    }
    assert cli("assess", saved(spelt), "--json").json == cli("assess", saved(answers), "--json").json


def test_every_answer_may_be_text_and_an_empty_one_was_not_assessed(cli, saved):
    answers = child(temp_c=38.5, sex="male", spo2_pct=None)
    texts = {name: f" {answer} ".upper() for name, answer in answers.items()} | {"spo2_pct": ""}
    assert cli("assess", saved(texts)).out == cli("assess", saved(answers)).out != ""


def test_the_text_gives_the_action_then_reasons_then_each_model(cli, saved):
    out = cli("assess", saved(child(lethargic=True, diarrhoea=True, fever=True))).out
    parts = [
        "REFER NOW",
        "! Lethargic",
        "- Fever",
        "Advice",
        "Lethargy adds",
        "Death after",
        "Cause of",
        "Malaria",
    ]
    assert [out.index(part) for part in parts] == sorted(out.index(part) for part in parts)
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "child.json: The file is empty."),
        ("{'cough': True}", "not valid JSON at line 1"),
        ('{"temp_c": 98.6}', "temp_c must be from 25 to 45 C"),
        ('{"spo2_pct": NaN}', "spo2_pct must be a number"),
        ('{"cough": 2}', "cough must be true or false, not 2"),
        ('{"temp_c": "38,5"}', "temp_c must be a number"),
        ('{"letargic": true}', "did you mean lethargic?"),
        ('{"muac_mm": 13.5, "unconscious": true}', "Refer now (unconscious)"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(cli, saved, text, message):
    status, out, err = vars(cli("assess", saved(text), "--json")).values()
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_a_missing_file_or_a_folder_is_bad_input(cli, tmp_path):
    assert cli("assess", tmp_path / "absent.json").status == cli("assess", tmp_path).status == 2


def test_a_child_can_be_piped_in(cli):
    assert cli("assess", "-", "--json", stdin=json.dumps(child())).json["action"] == "home"


def test_the_options_choose_the_pack_its_models_and_the_day(cli, saved, tmp_path):
    def assess(answers, *options):
        return cli("assess", saved(answers), "--json", *options).json

    highlands = ("--pack", FIXTURES / "pack-v1.json")
    assert assess(child(spo2_pct=92), *highlands)["action"] == "home"
    kenya = pack("admission", {"model": "diarrhoea-viral", "site": "kenya", "use": ["history"]})
    (by_history := tmp_path / "pack.json").write_text(json.dumps(kenya.document))
    assert (
        assess(child(diarrhoea=True), "--pack", by_history, "--date", "2027-03-01")["models"][
            "diarrhoea-viral"
        ]["fit"]
        == "patient+history"
    )
    assert "ebola" in assess(child() | {"ebola_confirmed": True, "ct": 20}, "--with", "ebola")["models"]
    assert "example" in assess(child(), "--with", FIXTURES / "model-v1.json")["models"]
    assert "malaria" not in assess(child(fever=True), "--without", "malaria")["models"]
    assert assess(child(muac_mm=230), "--confirm", "muac_mm")["action"] == "home"


def test_a_probe_fills_in_spo2_and_pulse(cli, saved):
    result = cli("assess", saved(child(spo2_pct=None)), "--simulate", "well", "--json").json
    assert result["child"]["spo2_pct"] == pytest.approx(98, abs=1.5)
    assert result["child"]["pulse_bpm"] > 60
    assert (result["action"], result["oximetry"]["device"]["simulated"]) == ("home", True)


def test_a_probe_neither_overwrites_a_value_nor_hides_a_referral(cli, saved, tmp_path):
    assert "already has spo2_pct" in cli("assess", saved(child()), "--simulate", "well").err
    outcome = cli("assess", saved(child(spo2_pct=None, stridor=True)), "--port", tmp_path / "no-such-port")
    assert outcome.status == 2
    assert "REFER NOW  Stridor" in outcome.err


def test_one_child_loads_no_heavy_library(saved):
    command = [sys.executable, "-X", "importtime", "-m", "oxitriage", "assess", saved(child(diarrhoea=True))]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "TREAT AT HOME" in run.stdout
    assert not {"numpy", "rich", "polars"} & {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
