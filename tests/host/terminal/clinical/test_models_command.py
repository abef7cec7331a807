import json

import jsonschema
import pytest

from oxitriage.hub.formats.keys import Keys
from oxitriage_models import SHIPPED, default_pack
from tests.models.children import FIXTURES, custom_model


def test_it_lists_the_five_models_and_which_are_on(cli):
    listed = {model["name"]: model["on"] for model in cli("models", "--json").json}
    assert listed == dict.fromkeys(SHIPPED, True) | {"ebola": False}
    assert all(name in cli("models").out for name in SHIPPED)


@pytest.mark.parametrize("name", SHIPPED)
def test_each_card_has_source_population_performance_and_limits(cli, name):
    out = cli("models", name).out
    assert all(
        f"\n{heading}\n" in out for heading in ("Source", "Population", "Performance", "Limits", "Inputs")
    )
    assert "AUC" in out


def test_the_rule_sheet_has_every_rule_and_the_programmes_limits(cli):
    out = " ".join(cli("models", "--rules", "--pack", FIXTURES / "pack-v1.json").out.split())
    assert all(rule.name in out for rule in default_pack().rules)
    assert "spo2_pct under 87 [WHO iCCM and IMCI; the limit is the programme's]" in out
    assert "admission risk at least 30%" in out


def test_the_rule_sheet_reads_the_signed_file_that_a_hub_saves(cli, tmp_path):
    plain, signed = FIXTURES / "pack-v1-published.json", tmp_path / "pack-1.json"
    signed.write_text(json.dumps(Keys.generate().sign(plain.read_text())))
    sheet = cli("models", "--rules", "--pack", signed)
    assert (sheet.status, sheet.out) == (0, cli("models", "--rules", "--pack", plain).out)


def test_an_exported_pack_fits_the_printed_schema_and_loads(cli, tmp_path):
    exported = cli("models", "--export")
    jsonschema.validate(exported.json, cli("models", "--schema").json)
    (tmp_path / "pack.json").write_text(exported.out)
    assert cli("models", "--pack", tmp_path / "pack.json").out == cli("models").out


def test_it_checks_a_programmes_own_file(cli, tmp_path):
    assert cli("models", FIXTURES / "model-v1.json").out.startswith("example (version 1): Example")
    (tmp_path / "own.json").write_text(json.dumps(custom_model(examples=[{"given": {}, "risk": 0.5}])))
    outcome = cli("models", tmp_path / "own.json")
    assert (outcome.status, outcome.out) == (2, "")
    assert outcome.err.startswith("own.json: The model example cannot be used: worked example 1")
    assert "one of admission" in cli("models", "pneumonia").err
