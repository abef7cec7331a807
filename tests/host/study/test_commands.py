import base64
import hashlib
import json
import re
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from oxitriage import progress
from oxitriage_models import load_model
from tests.models.study.cohorts import SEVEN, expected, fevers, frame, outpatients
from tests.shared import shared

GEMS = shared("clinical/diarrhoea/gems_core.csv")
ADMITTED = ["--outcome", "admitted", "--predictors", ",".join(SEVEN)]


class Report(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(source := path.read_text(encoding="utf-8"))
        self.items = [int(number) for number in re.findall(r"<h3><span>(\d+)", source)]
        pictures = (address.partition(",")[2] for address in self.addresses if address.startswith("data:"))
        self.pictures = [ElementTree.fromstring(base64.b64decode(address)) for address in pictures]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data + " "


def saved(children, folder):
    children.to_csv(path := folder / "cohort.csv", index=False)
    return path


def test_validate_prints_its_public_figures_without_loading_a_heavy_library():
    args = [sys.executable, "-X", "importtime", "-m", "oxitriage", "study", "validate", GEMS, *ADMITTED]
    run = subprocess.run([*args, "--resamples", "50", "--json"], capture_output=True, text=True, check=True)
    found, theirs = json.loads(run.stdout), expected("r_admission")
    assert found["coefficients"]["temp_c"] == pytest.approx(theirs["glm"]["coefficients"]["temp_c"])
    assert found["auc"] == pytest.approx(theirs["auc_delong_ci"][1])
    assert found["auc_corrected"] == pytest.approx(
        theirs["validate_2000_resamples"]["auc_corrected"], abs=0.005
    )
    assert not re.findall(
        r"\| +(scipy|pandas|sklearn|statsmodels|matplotlib|distributed)$", run.stderr, re.MULTILINE
    )


def test_the_report_stands_alone_in_tripods_order_and_users_text_stays_text(cli, tmp_path):
    children, name = frame(), "<script>alert(1)</script> $x^ [red]\x1b[2J"
    children.loc[:16, "muac_cm"] = None
    path = saved(children.assign(country=children["country"].replace("Mali", name)), tmp_path)
    args = [
        "--by-site",
        "country",
        "--by",
        "age_months:12",
        "--time",
        "date",
        "--against",
        "temp_c",
        "--seed",
        41,
    ]
    result = cli(
        "study", "validate", path, *ADMITTED, *args, "--resamples", 20, "--report", tmp_path / "a.html"
    )
    report = Report(tmp_path / "a.html")
    assert report.items == list(range(2, 28))
    assert all(address.startswith(("data:", "#")) for address in report.addresses)
    assert len(report.pictures) == 4
    assert "script" not in report.tags
    for message in (
        hashlib.sha256(path.read_bytes()).hexdigest(),
        "seed was 41",
        "muac_cm is missing 17",
        "<script>",
        "site: country",
    ):
        assert message in report.text
    assert str(tmp_path) not in report.text
    assert "<script>" in result.out
    assert "\x1b" not in result.out + result.err


def test_recalibrating_ends_in_a_file_that_score_takes(cli, tmp_path):
    path, out = saved(outpatients(intercept=-1.5), tmp_path), tmp_path / "local.json"
    args = ["study", "recalibrate", path, "--outcome", "admission", "--sensitivity", "0.8", "--out", out]
    result = cli(*args, "--report", tmp_path / "a.html")
    assert "a sensitivity of 80%" in result.out
    assert "The new log odds are -1." in Report(tmp_path / "a.html").text
    assert cli("score", out, path).status == 0
    checked = cli(
        "study", "validate", path, "--outcome", "admission", "--model", out, "--against-model", "admission"
    )
    assert "The risks are not clearly off" in checked.out
    written = out.read_text()
    assert "already exists" in cli(*args).err
    assert out.read_text() == written


def test_a_refused_update_is_reported_but_not_written(cli, tmp_path):
    path = saved(outpatients(slope=0, seed=1), tmp_path)
    result = cli("study", "recalibrate", path, "--outcome", "admission", "--out", tmp_path / "local.json")
    assert result.status == 2
    assert "no better than chance" in result.err
    assert not (tmp_path / "local.json").exists()


@pytest.mark.parametrize(
    ("method", "args", "message"),
    [
        ("raihana", [GEMS, *ADMITTED, "--resamples", 5], "BIC chose temp_c, vomiting, blood_in_stool"),
        (
            "ahmed",
            [GEMS, *ADMITTED, "--trees", 20, "--repeats", 3, "--size", 2],
            "top 2 of 7 candidates: temp_c",
        ),
        (
            "colubri",
            [GEMS, "--outcome", "admitted", "--predictors", "rcs(temp_c,3)", "--imputations", 2],
            "knots at 36.2, 37, 38.6",
        ),
        (
            "brintz",
            [
                GEMS,
                "--outcome",
                "viral_only",
                "--where",
                "site=1",
                "--column",
                "vomiting_3_a_day=vomiting",
                "--weather",
                GEMS.with_name("gems_weather.csv"),
            ],
            "patient+climate",
        ),
        ("taneja", ["--folds", 2, "--trees", 10], "4% to 40%"),
    ],
)
def test_each_papers_method_gives_text_a_report_and_a_model_file(cli, tmp_path, method, args, message):
    args = [saved(fevers(), tmp_path), *args] if method == "taneja" else args
    args = args if method == "brintz" else [*args, "--cores", 1]
    result = cli(
        "study", "derive", method, *args, "--report", tmp_path / "a.html", "--out", tmp_path / "a.json"
    )
    assert result.status == 0, result.err
    report = Report(tmp_path / "a.html")
    assert message in " ".join(result.out.split())
    assert message in report.text
    assert len(report.pictures) >= 2
    assert load_model((tmp_path / "a.json").read_text()).document["made"]["cohort_sha256"] in report.text


def test_reproduce_prints_each_figure_beside_the_papers(cli):
    result = cli("study", "reproduce", shared("clinical/ebola"), "--iterations", 1)
    assert re.search(r"mean CT +26.05 +26.047", result.out)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--outcome", "admitted"], "one of --predictors, --model and --risks"),
        (["--outcome", "admitted", "--model", "admission"], "breaths_per_min, spo2_pct: name one"),
        ([*ADMITTED, "--thresholds", "25"], "between 0 and 1"),
        ([*ADMITTED, "--resamples", 10**7], "from 1 to 100,000"),
        ([*ADMITTED, "--report", "cohort.csv"], "must end in .html"),
        ([*ADMITTED, "--where", "country=Peru"], "3,366 where country is not Peru"),
        ([*ADMITTED, "--site", "country"], "To test by the column country, use --by-site"),
        ([*ADMITTED, "--imputations", 1], "from 2 to 1,000 imputations"),
        (["--outcome", "admitted", "--risks", "temp_c"], "from 0 to 1, but has 34.4"),
        (["--outcome", "admitted", "--risks", "country"], "but has 'Bangladesh'"),
        (["--outcome", "admitted", "--risks", "admitted"], "it is the outcome"),
        (["--outcome", "admitted", "--risks", "temp_c", "--out", "a.json"], "that --predictors fits"),
        ([*ADMITTED, "--by", "date"], "the limit is 200"),
    ],
)
def test_a_mistake_gets_one_sentence(cli, args, message):
    result = cli("study", "validate", GEMS, *args)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_long_work_shows_progress_apart_from_the_result(cli, monkeypatch):
    monkeypatch.setattr(progress, "_DELAY_S", 0)
    result = cli("study", "validate", GEMS, *ADMITTED, "--resamples", 50, "--json")
    assert result.json["optimism"]["resamples"] == 50
    assert "Resampling: 0%" in result.err


@pytest.mark.parametrize("args", [["validate", "--predictors", "temp_c,lethargic"], ["recalibrate"]])
def test_validating_and_recalibrating_need_only_the_base_install(tmp_path, args):
    outpatients().to_csv(path := tmp_path / "cohort.csv", index=False)
    absent = ["jinja2", "joblib", "matplotlib", "pandas", "scipy", "sklearn", "threadpoolctl"]
    script = f"import sys; sys.modules |= dict.fromkeys({absent}); import oxitriage.__main__"
    line = [sys.executable, "-c", script, "study", *args, path, "--outcome", "admission"]
    assert b"AUC" in subprocess.run(line, capture_output=True, check=True).stdout
