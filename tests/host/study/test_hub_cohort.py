"""From the phones' visits, through the hub's export and a recalibration, to a signed pack."""

import json

from oxitriage_models import load_pack
from tests.host.hub.conftest import on_one_database
from tests.host.hub.exports.conftest import crowd, database_url, http, hub, phone  # noqa: F401


@on_one_database
def test_the_hubs_cohort_is_recalibrated_and_published(cli, crowd, hub, tmp_path):  # noqa: F811
    crowd(1200, days=150)
    cohort, model, signed = (tmp_path / name for name in ("cohort.csv", "model.json", "pack.json"))
    assert cli("export", "cohort", hub.folder, cohort).status == 0
    found = cli("study", "recalibrate", cohort, "--outcome", "admission", "--out", model, "--json").json
    assert found["flow"]["rows"] + sum(loaded["rows"] for loaded in found["flow"]["dropped"]) == 1200
    assert cli("hub", "publish", hub.folder, "--model", model, "--out", signed).status == 0
    pack = load_pack(json.loads(signed.read_text())["payload"])
    [admission] = (loaded for loaded in pack.models if loaded.name == "admission")
    assert admission.document["fits"][0]["intercept"] == found["coefficients"]["original"]["intercept"][1]
    leak = cli(
        "study", "validate", cohort, "--outcome", "admission", "--predictors", "temp_c,admission_or_death"
    )
    assert "admission_or_death gives away" in leak.err
    # Left to choose among every column, BIC would take the risk that the phone recorded.
    derived = cli("study", "derive", "raihana", cohort, "--outcome", "admission", "--resamples", 0, "--json")
    assert "from action on are not known before the decision" in derived.err
    assert not {"action", "recorded_risk", "admitted"} & {
        loaded["predictor"] for loaded in derived.json["screening"]
    }
