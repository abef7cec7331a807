import csv
import io
from datetime import date

import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from oxitriage.files.formulas import column_as_text
from oxitriage.files.plain_text import for_terminal
from oxitriage_models import consult, load_model
from tests.models.children import FIXTURES, child, pack
from tests.shared import shared

MORTALITY = "diarrhoea-mortality"
CHILDREN = [
    child(),
    child(spo2_pct=80, temp_c=38.6),
    child(lethargic=True, breaths_per_min=52.5, age_days=1000),
]
NAMES = list(load_model("admission").inputs)
ROWS = [[answers[name] for name in NAMES] for answers in CHILDREN]


def rows_of(outcome):
    assert outcome.status == 0, outcome.err
    return list(csv.DictReader(io.StringIO(outcome.out)))


def risks(outcome):
    return [float(row["risk"]) if row["risk"] else None for row in rows_of(outcome)]


@pytest.fixture
def score(cli, tmp_path):
    def run(model, text, *options):
        (tmp_path / "cohort.csv").write_text(text, encoding="utf-8")
        return cli("score", model, tmp_path / "cohort.csv", *options)

    return run


def table(separator=",", yes="1", no="0", mark=".", names=NAMES):
    def cell(value):
        return yes if value is True else no if value is False else str(value).replace(".", mark)

    return "".join(separator.join(map(cell, row)) + "\n" for row in [names, *ROWS])


@pytest.mark.parametrize(
    "text",
    [
        table(),
        table(";", "yes", "No", ","),
        table("\t", "TRUE", "FALSE"),
        table(";", "VRAI", "FAUX", ","),
        table(yes="1.0", no="0.0", names=[name.upper().replace("_", " ") for name in NAMES]),
        "\ufeffClinic visits, 2027\n\n" + table(yes="Y", no="n").replace("\n", "\r\n\r\n"),
    ],
    ids=range(6),
)
def test_however_it_was_saved_a_cohort_has_the_risks_of_assess(score, text):
    expected = [consult(answers).admission_risk for answers in CHILDREN]
    assert risks(score("admission", text)) == pytest.approx(expected, abs=6e-5)


def test_a_workbook_gives_the_same_risks(cli, score, tmp_path):
    book = openpyxl.Workbook()
    for row in [["Clinic visits"], [], NAMES, *ROWS]:
        book.active.append(row)
    book.save(tmp_path / "cohort.xlsx")
    assert risks(cli("score", "admission", tmp_path / "cohort.xlsx")) == risks(score("admission", table()))


def test_the_input_comes_out_as_it_was_then_the_risk(score):
    out = score(MORTALITY, 'id,muac_mm,breaths_per_min,note\n007,110.0,50,"a, ""b""\nc"\n').out
    assert out == 'id,muac_mm,breaths_per_min,note,risk,reason\n007,110.0,50,"a, ""b""\nc",0.102054,\n'


def test_no_row_is_dropped_and_each_empty_risk_has_its_reason(score):
    cells = [
        "110,50,y,400",
        ",50,y,400",
        "13.5,NA,y,400",
        "thin,50,y,400",
        "110,50,2,400",
        "110,50,no,400",
        "110,50,y,2000",
    ]
    outcome = score(MORTALITY, "\n".join(["muac_mm,breaths_per_min,diarrhoea,age_days", *cells, "140,35,,"]))
    assert risks(outcome) == [0.102054, *[None] * 6, 0.00757]
    assert [row["reason"] for row in rows_of(outcome)] == [
        "",
        "muac_mm is missing",
        "muac_mm 13.5 is not from 50 to 350 mm, breaths_per_min is missing",
        "muac_mm 'thin' is not a number",
        "diarrhoea '2' is not yes or no",
        "diarrhoea-mortality does not apply to this patient",
        "age_days 2000 is not from 0 to 1826 days",
        "",
    ]
    assert "Scored 2 of 8 rows" in outcome.err


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("Arm,RR", ["--column", "muac_mm=arm:cm", "--column", "breaths_per_min=RR"]),
        ("MUAC (cm),breaths_per_min", []),
        ("muac_cm,breaths_per_min", ["--column", "muac_mm=muac_cm"]),
    ],
)
def test_columns_and_units_are_mapped(score, header, options):
    assert risks(score(MORTALITY, f"{header}\n11,50\n", *options)) == [0.102054]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "no column for muac_mm: name one with --column muac_mm=COLUMN"),
        (["--column", "muac=arm"], "once for any of muac_mm"),
        (["--column", "muac_mm=leg"], "no column called 'leg'"),
        (["--column", "muac_mm=arm:inch"], "takes mm, cm"),
        (["--fit", "best"], "no fit called best"),
        (["--scale", "ct"], "INPUT=MEAN:SD"),
        (["--site", "mali"], 'no setting "site"'),
    ],
)
def test_a_request_that_cannot_work_is_refused_before_any_output(score, options, message):
    outcome = score(MORTALITY, "arm,breaths_per_min\n11,50\n", *options)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_the_options_reach_the_model(score):
    text = "muac_mm,breaths_per_min\n110,50\n"
    kilifi = risks(score(MORTALITY, text, "--recalibration", "kilifi"))
    assert (
        kilifi
        == risks(score(MORTALITY, text, "--pack", FIXTURES / "pack-v1.json"))
        == [pytest.approx(0.1699, abs=1e-4)]
    )
    assert risks(score(MORTALITY, text, "--fit", "in_treatment")) == [pytest.approx(0.0251, abs=1e-4)]
    assert risks(score(FIXTURES / "model-v1.json", "wheeze,age_days,Sex\nyes,304.375,Male\n")) == [0.5]


def test_ebola_takes_the_best_fit_for_each_row_and_the_kenema_cohort_scores_as_published(cli, score):
    rows = rows_of(score("ebola", "age_years,ct,wellness\n3,25,3\n3,25,\n3,25,9\n3,,3\n"))
    assert [(row["risk"], row["fit"]) for row in rows] == [
        ("0.774861", "ws-minimal"),
        ("0.668598", "minimal"),
        ("", ""),
        ("", ""),
    ]
    assert "No column for ebola_confirmed" in score("ebola", "age_years,ct\n3,25\n").err
    options = ["--column", "age_years=PatientAge", "--scale", "ct=26.04666:6.00066", "--fit", "minimal"]
    kenema = rows_of(cli("score", "ebola", shared("clinical/ebola/kgh_patients.csv"), *options))
    known = [(float(row["died"]), float(row["risk"])) for row in kenema if row["died"] and row["risk"]]
    assert (len(kenema), len(known), round(roc_auc_score(*zip(*known, strict=True)), 3)) == (106, 63, 0.804)


def test_a_sites_history_is_taken_on_each_rows_date(score):
    text = "age_days,muac_mm,blood_in_stool,vomiting_3_a_day,breastfed,date\n"
    text += "".join(f"427,145,0,1,1,{day}\n" for day in ("2027-03-01", "2027/3/1 09:30", "", "01/03/2027"))
    rows = rows_of(score("diarrhoea-viral", text, "--site", "kenya", "--use", "history"))
    answers = child(diarrhoea=True, vomiting_3_a_day=True, breastfed=True)
    kenya = pack("admission", {"model": "diarrhoea-viral", "site": "kenya", "use": ["history"]})
    decision = consult(answers, kenya, on=date(2027, 3, 1))
    assert rows[0]["risk"] == rows[1]["risk"] == f"{decision.assessments['diarrhoea-viral'].risk:.6f}"
    assert [row["fit"] for row in rows] == ["patient+history", "patient+history", "patient", ""]
    assert "is not a clear date" in rows[3]["reason"]


@pytest.mark.parametrize(
    "days",
    [
        ("01/03/2027", "24/07/2027"),
        ("3/1/2027", "7/24/2027"),
        ("1.3.2027", "24.7.2027"),
        ("1 Mar 2027", "July 24 2027"),
    ],
)
def test_dates_are_read_in_any_spelling_that_the_column_makes_clear(score, days):
    def on(*days):
        text = "age_days,muac_mm,blood_in_stool,vomiting_3_a_day,breastfed,date\n"
        return risks(
            score(
                "diarrhoea-viral",
                text + "".join(f"427,145,0,1,1,{day}\n" for day in days),
                "--site",
                "mali",
                "--use",
                "history",
            )
        )

    assert on(*days) == on("2027-03-01", "2027-07-24") != [None, None]
    assert on("01/03/27", "24/07/2027", "07/24/2027", "01/03/2027") == [None] * 4
    assert on("26-07-15") == [None]


def test_a_cell_may_carry_its_columns_unit_but_no_other(score):
    assert risks(score(MORTALITY, "muac_mm,breaths_per_min\n110 mm,50/min\n110 cm,50\n")) == [0.102054, None]


def test_unfitted_malaria_says_that_its_risk_is_the_positivity(score):
    assert rows_of(score("malaria", "id,fever\n1,yes\n")) == [
        {"id": "1", "fever": "yes", "risk": "0.364355", "reason": "", "fit": "positivity"}
    ]


def test_no_cell_can_run_as_a_formula(score):
    outcome = score(
        MORTALITY, 'muac_mm,breaths_per_min,=x,z\n=1+1,50,@SUM(A1),-2.5\n110,50,"+1+cmd|x",a;=2\n'
    )
    assert outcome.out.splitlines() == [
        "muac_mm,breaths_per_min,'=x,z,risk,reason",
        "'=1+1,50,'@SUM(A1),-2.5,,muac_mm '=1+1' is not a number",
        "110,50,'+1+cmd|x,a;'=2,0.102054,",
    ]


@given(st.lists(st.text("=+-@;\t\r 1a.(", min_size=1, max_size=6), min_size=1))
def test_text_is_only_ever_changed_by_apostrophes_and_no_part_starts_a_formula(texts):
    for before, after in zip(texts, column_as_text(pl.Series(texts)), strict=True):
        assert after.replace("'", "") == before
        for part in after.replace("\t", ";").replace("\r", ";").split(";"):
            assert not part.lstrip().startswith(tuple("=+-@")) or not set(after) & set("=@a(")


def test_a_terminal_gets_no_control_characters():
    assert for_terminal(pl.DataFrame({"a": ["\x1b[2Jx"]}))["a"].item() == "?[2Jx"


def test_scoring_a_scored_file_keeps_both_risks(score):
    once = score(MORTALITY, "muac_mm,breaths_per_min\n110,50\n").out
    assert (
        score(MORTALITY, once).out.splitlines()[0]
        == "muac_mm,breaths_per_min,input_risk,input_reason,risk,reason"
    )


def test_a_file_of_many_batches_keeps_its_order_and_a_failure_leaves_no_half_file(score, tmp_path):
    text = "id,muac_mm,breaths_per_min\n" + "".join(
        f"{i},{110 if i % 1000 else ''},50\n" for i in range(200_000)
    )
    output = tmp_path / "scored.csv"
    assert "Scored 199,800 of 200,000" in score(MORTALITY, text, "-o", output).err
    scored = pl.read_csv(output)
    assert scored["id"].to_list() == list(range(200_000))
    assert (scored["risk"].is_null() == (scored["id"] % 1000 == 0)).all()
    assert "Line 200002" in score(MORTALITY, text + "1,2,3,4\n", "-o", output).err
    assert pl.read_csv(output).equals(scored)
    assert score(MORTALITY, text, "-o", tmp_path / "cohort.csv").status == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cohort.csv", "scored.csv"]


def test_the_output_never_replaces_the_model_or_the_pack(score, tmp_path):
    for name, word, options in (("model", None, []), ("pack", MORTALITY, ["--pack", tmp_path / "pack.json"])):
        (path := tmp_path / f"{name}.json").write_bytes(kept := (FIXTURES / f"{name}-v1.json").read_bytes())
        text = "wheeze,age_days,sex,muac_mm,breaths_per_min\nyes,300,male,110,50\n"
        assert "one of this command's inputs" in score(word or path, text, *options, "-o", path).err
        assert path.read_bytes() == kept


@pytest.mark.parametrize(
    ("conditions", "ids"),
    [
        (["site=kilifi"], ["1", "3"]),
        (["muac_mm < 130"], ["1", "2"]),
        (["site=Kilifi", "muac_mm < 130"], ["1"]),
    ],
)
@pytest.mark.parametrize("model", ["diarrhoea-mortality", "decision"])
def test_where_prints_only_the_rows_that_meet_it_each_as_it_was(cli, tmp_path, model, conditions, ids):
    path = tmp_path / "cohort.csv"
    path.write_text("id,site,muac_mm,breaths_per_min\n1,Kilifi,110,50\n\n2,Basse,120,40\n3,Kilifi,,30\n")
    header, *every_row = cli("score", model, path).out.splitlines()
    chosen = cli("score", model, path, *(word for text in conditions for word in ("--where", text)))
    assert chosen.out.splitlines() == [header, *(row for row in every_row if row[0] in ids)]
    assert "--where chose them from 3." in chosen.err
    nobody = cli("score", model, path, "--where", "muac_mm > 200")
    assert (nobody.out, "No row of cohort.csv meets muac_mm > 200" in nobody.err) == ("", True)
