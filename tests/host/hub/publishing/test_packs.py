import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import pytest
from sqlalchemy import insert, update

from oxitriage.errors import BadInput
from oxitriage.hub.publishing import packs
from oxitriage.hub.publishing.pack_changes import PackChange
from oxitriage.hub.publishing.weather import read_weather
from oxitriage.hub.storage import schema
from oxitriage_models import consult, default_pack, load_model, load_pack
from tests.host.hub.clients import WELL, count, make_visit, publish_a_pack
from tests.host.hub.conftest import on_one_database
from tests.models.children import FIXTURES
from tests.toolchain import node

WEBCRYPTO = """
const { key, envelopes } = JSON.parse(require("fs").readFileSync(0));
const bytes = (text) => Buffer.from(text, "base64url");
(async () => {
  const ecdsa = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
  const ours = await crypto.subtle.importKey("raw", bytes(key), ecdsa, false, ["verify"]);
  const verify = (e) => crypto.subtle.verify(ecdsa, ours, bytes(e.signature), Buffer.from(e.payload));
  console.log(JSON.stringify(await Promise.all(envelopes.map(verify))));
})();
"""


def fetched(phone):
    return load_pack(phone.open(phone.http.get("/api/v1/pack", headers=phone.headers).text))


def decide(pack, **found):
    return consult(pack.all_clear(**WELL | found), pack)


def risks(pack):
    return [threshold.at_least for threshold in pack.models[0].thresholds]


@pytest.fixture
def publish(hub, phone, cli):
    phone.sync()

    def run(*args):
        result = cli("hub", "publish", hub.folder, *args)
        assert result.status == 0, result.err
        assert phone.sync()["pack_version"] == fetched(phone).version == int(result.out)
        return fetched(phone)

    return run


@on_one_database
def test_webcrypto_accepts_every_signature_and_no_tampered_one(hub, phone):
    publish_a_pack(hub)
    with hub.database.reading() as connection:
        pack = json.loads(packs.envelope(connection))
    tampered = pack | {"payload": pack["payload"].replace('"at_least":0.25', '"at_least":0.95')}
    # One signature in 128 has an r or an s that starts with a zero byte.
    envelopes = [tampered, pack, *(hub.keys.sign(f"শিশু {number}") for number in range(600))]
    given = json.dumps({"key": phone.invitation["verify_key"], "envelopes": envelopes})
    checked = subprocess.run(
        [node(), "-e", WEBCRYPTO], input=given, capture_output=True, text=True, check=True
    )
    assert json.loads(checked.stdout) == [False] + [True] * 601


def test_changes_add_up_and_going_back_is_a_newer_pack_with_the_old_content(phone, publish):
    assert phone.http.get("/api/v1/pack", headers=phone.headers).status_code == 404
    first = publish("--limit", "hypoxaemia=87")
    second = publish(
        "--set",
        "admission.thresholds.refer=0.4",
        "--set",
        "malaria.costs.test=0.9",
        "--set",
        "malaria.tests=short",
    )
    assert decide(default_pack(), spo2_pct=88).action == "refer"
    assert (decide(second, spo2_pct=88).action, risks(second)) == ("review", [0.4, 0.15])
    assert (second.models[3].engine.costs.test, second.models[3].engine.tests) == (0.9, "short")
    third = publish("--back-to", "1")
    assert third.document == {**first.document, "version": 3}
    assert decide(publish("--back-to", "0"), spo2_pct=88).action == "refer"


def test_a_silent_study_hides_scores_and_not_danger_until_it_is_ended_by_name(
    hub, phone, supervisor, publish, tmp_path
):
    silent = publish("--hide-score")
    risky = {"temp_c": 39.5, "fever_days": 1, "difficult_breathing": True, "irritable": True}
    assert decide(default_pack(), **risky).action == "refer"
    assert (decide(silent, **risky).action, decide(silent, **risky).admission_risk) == ("review", None)
    assert decide(silent, spo2_pct=85).action == decide(silent, convulsions=True).action == "refer"
    phone.sync(visit := make_visit(found=risky, pack=silent))
    assert "hidden from the worker" in supervisor.page(f"/visits/{visit['id']}")

    (model := tmp_path / "model.json").write_text(
        json.dumps({**load_model("admission").document, "version": "local"})
    )
    (whole := tmp_path / "pack.json").write_text(json.dumps(default_pack().document))
    publish("--set", "admission.thresholds.refer=0.4")
    refitted = publish("--model", model)
    assert (refitted.models[0].version, risks(refitted)) == ("local", [0.25, 0.15])
    assert decide(refitted).admission_risk is decide(publish(whole)).admission_risk is None
    publish("--limit", "hypoxaemia=88")
    assert decide(publish("--back-to", "0")).admission_risk is None
    assert decide(publish("--show-score", "--limit", "hypoxaemia=88")).admission_risk > 0
    assert decide(publish("--back-to", "1"), **risky).action == "refer"  # nor does going back start one


def test_a_pack_that_a_phone_would_refuse_is_not_published(hub, cli, tmp_path):
    wrong = json.loads(json.dumps(load_model("admission").document))
    wrong["examples"][0]["risk"] += 0.01
    (path := tmp_path / "model.json").write_text(json.dumps(wrong))
    for args, cause in [
        ([path], "example 1 should give"),
        (["--limit", "hypoxia=87"], "not a rule"),
        (["--limit", "hypoxaemia"], "NAME=VALUE"),
        (["--limit", "hypoxaemia=low"], "hypoxaemia"),
        (["--limit", "hypoxaemia=9"], "outside the range"),
        (["--limit", "hypoxaemia=0.9"], "outside the range"),
        (["--set", "admission.thresholds.refer=25"], "thresholds"),
        (["--set", "sepsis.on=true"], "no model called"),
        (["--set", "admission=1"], "not a setting"),
        (["--back-to", "7"], "no pack 7"),
        (["--back-to", "0", "--hide-score"], "as it was"),
    ]:
        result = cli("hub", "publish", hub.folder, *args)
        assert (result.status, cause in result.err) == (2, True), (cause, result.err)
    assert count(hub, "packs") == 0
    assert cli("hub", "publish", hub.folder, "--hide-score").out == "1\n"


def test_two_supervisors_at_once_both_have_their_way(hub):
    changes = [PackChange(limits={"hypoxaemia": 88}), PackChange(limits={"low_oxygen": 92})]
    with ThreadPoolExecutor(2) as pool:
        versions = sorted(pool.map(lambda change: packs.publish(hub, change, note="", by="test"), changes))
    with hub.database.reading() as connection:
        assert (versions, packs.newest(connection).document["limits"]) == (
            [1, 2],
            {"hypoxaemia": 88, "low_oxygen": 92},
        )


def weather_text(spelling="%Y-%m-%d", first=date(2027, 1, 1), days=20):
    return "date,temp_c,rain_mm\n" + "".join(
        f"{first + timedelta(n):{spelling}},{20 + n / 2},{n % 3}\n" for n in range(days)
    )


def test_the_dashboard_publishes_limits_and_weather_and_goes_back(phone, supervisor):
    phone.sync()
    form = {
        "refer": "21.5",
        "was_refer": "25",
        "hypoxaemia": "88",
        "was_hypoxaemia": "90",
        "hide_score": "on",
    }
    supervisor.publish("/packs", {"weather": ("w.csv", weather_text())}, **form)
    pack = fetched(phone)
    assert (risks(pack), pack.document["limits"], pack.models[0].hide_score) == (
        [0.215, 0.15],
        {"hypoxaemia": 88},
        True,
    )
    assert "weather to 2027-01-20" in supervisor.words("/packs")
    assert phone.open(signed := supervisor.page("/packs/1/file")) == pack.document
    assert "already signed" in supervisor.post("/packs", {"file": ("pack.json", signed)}).text
    assert supervisor.post("/packs", refer="NaN").status_code == 422
    supervisor.publish("/packs/0/again")
    assert (fetched(phone).version, risks(fetched(phone))) == (2, [0.25, 0.15])


@on_one_database
def test_site_priors_and_dated_weather_reach_the_viral_model(publish, tmp_path):
    def sources(day):
        return consult(child, pack, on=day).assessments["diarrhoea-viral"].fit

    (path := tmp_path / "weather.csv").write_text(weather_text(days=10))
    publish(
        "--weather",
        path,
        "--set",
        "diarrhoea-viral.site=kenya",
        "--set",
        'diarrhoea-viral.use=["history","climate"]',
    )
    path.write_text(weather_text(first=date(2027, 1, 11), days=10))
    pack = publish("--weather", path)
    child = pack.all_clear(**WELL, diarrhoea=True, diarrhoea_days=2)
    assert len(pack.document["models"][2]["weather"]) == 20
    assert "climate" in sources(date(2027, 1, 18))
    assert "climate" not in sources(date(2027, 6, 1))


@pytest.mark.parametrize(
    "spelling", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d 00:00", "%d %b %Y", "%Y%m%d"]
)
def test_weather_is_read_in_any_spelling_that_leaves_no_doubt(tmp_path, spelling):
    (plain := tmp_path / "plain.csv").write_text(weather_text())
    (other := tmp_path / "other.csv").write_text("Station 4\n\n" + weather_text(spelling).replace(",", ";"))
    assert read_weather(other) == read_weather(plain)
    assert read_weather(plain)[3] == {"date": "2027-01-04", "temp_c": 21.5, "rain_mm": 0}


@pytest.mark.parametrize(
    "text",
    [
        "Date,Temperature (°C),Rainfall (mm)\n2027-01-04,25,12.7\n2027-01-05,,0\n",
        "Date,Temperature,Rainfall\nyyyy-mm-dd,°C,mm\n2027-01-04,25,12.7\n2027-01-05,,0\n",
        "date,temp_c,rain_mm\n,deg C,mm/day\n2027-01-04,25,12.7\n2027-01-05,,0\n",
        "Date,Temp (°F),Rain\n,,in\n2027-01-04,77,0.5\n2027-01-05,,0\n",
        "Station\nJour;Température (°C);Pluie (mm)\n2027-01-04;25;12,7\n2027-01-05;;0\n",
    ],
)
def test_weather_is_read_under_a_station_s_headings_and_units(tmp_path, text):
    (path := tmp_path / "weather.csv").write_text(text, encoding="utf-8")
    assert read_weather(path) == [
        {"date": "2027-01-04", "temp_c": 25, "rain_mm": 12.7},
        {"date": "2027-01-05", "rain_mm": 0},
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (weather_text("%d/%m/%Y", days=5), "do not settle which"),
        (weather_text("%A"), "Line 2"),
        (weather_text() + "2027-01-01,3,4\n", "2027-01-01 twice, on lines 2 and 22"),
        (weather_text() + ",3,4\n", "Line 22"),
        (weather_text() + "2027-03-01,hot,4\n", "Line 22.*'hot'"),
        (weather_text() + "2027-03-01,85,4\n", "Line 22.*'85' is outside"),
        (weather_text() + "2027-03-01,25,-999\n", "Line 22.*'-999' is outside"),
        ("date,temp_c,rain_mm\n,F,mm\n2027-01-01,50,0\n", "'temp_c' cannot be in 'F'"),
        ("date,temp,rain\n,C,cm\n2027-01-01,20,1\n", "'rain' cannot be in 'cm'"),
        ("date,temp_c\n2027-01-01,3\n", "rain_mm"),
        ("date,temp_c,rain_mm\n", "no "),
    ],
)
def test_doubtful_weather_is_refused(tmp_path, text, cause):
    (path := tmp_path / "weather.csv").write_text(text)
    with pytest.raises(BadInput, match=cause):
        read_weather(path)


@on_one_database
def test_a_pack_that_the_released_hub_signed_is_built_on_as_changes_alone(hub, publish):
    payload = (FIXTURES / "pack-v1-published.json").read_text()
    with hub.database.writing() as connection:
        row = {"version": 1, "user_name": "test", "at_s": 0, "note": ""}
        connection.execute(insert(schema.packs), row | {"envelope": json.dumps(hub.keys.sign(payload))})
        connection.execute(update(schema.programme).values(last_pack_number=1))
    newest = publish("--limit", "low_oxygen=92")
    assert newest.document["changes"] == load_pack(payload).document["changes"]
    assert newest.document["limits"] == {"hypoxaemia": 87, "low_oxygen": 92}
    with hub.database.reading() as connection:
        assert json.loads(json.loads(packs.envelope(connection))["payload"])["format_version"] == 2
        assert {"snake_bite", "bleeding"} <= packs.every_question(connection).keys()
