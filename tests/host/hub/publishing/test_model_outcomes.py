"""What the hub calls a model's risk."""

import json

from oxitriage.hub.publishing import packs
from oxitriage.hub.publishing.pack_changes import PackChange
from oxitriage_models import load_model
from tests.host.hub.clients import make_visit
from tests.host.hub.conftest import on_one_database
from tests.models.children import FIXTURES


@on_one_database
def test_a_recalibrated_model_that_records_no_outcome_gives_no_risk_of_admission(
    hub, phone, supervisor, cli, tmp_path
):
    model = load_model((FIXTURES / "model-v1-recalibrated.json").read_bytes())
    packs.publish(hub, PackChange(files=[model]), note="", confirmed=True, by="test")
    with hub.database.reading() as connection:
        pack = packs.newest(connection)
    phone.sync(visit := make_visit(pack=pack))

    page = supervisor.words(f"/visits/{visit['id']}")
    assert "The chance of the outcome that it was recalibrated to" in page
    assert "hospital admission" not in page.lower()

    assert cli("export", "fhir", hub.folder, tmp_path / "fhir").status == 0
    bundles = [json.loads(path.read_bytes()) for path in (tmp_path / "fhir").iterdir()]
    resources = [entry["resource"] for bundle in bundles for entry in bundle["entry"]]
    [prediction] = [prediction for resource in resources for prediction in resource.get("prediction", ())]
    assert "which its file does not record" in prediction["outcome"]["text"]
    assert "admission" not in prediction["outcome"]["text"].lower()
