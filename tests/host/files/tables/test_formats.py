"""Tables as statistics packages, Excel and other programs save them."""

import datetime
import gzip
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import rdata

from oxitriage.errors import BadInput
from oxitriage.files.dates import read_dates
from oxitriage.files.tables import frames, open_table, yes_no
from tests.shared import ROOT

FIXTURES = ROOT / "tests/fixtures/tables"
VISITS = pd.DataFrame(
    {
        "temp": np.array([37.3, 38, np.nan], dtype=np.float32),
        "cough": [1, 2, 9],
        "site": ["Ségou", " Kilifi", ""],
    }
)
LABELS = {"cough": {1: "Yes", 2: "No", 9: "Don't know"}}
CELLS = [("37.3", "Yes", "Ségou"), ("38", "No", "Kilifi"), (None, "Don't know", None)]
LABELLED = VISITS.assign(cough=pd.Categorical(VISITS["cough"].map(LABELS["cough"])))
TEXT = "temp\tcough\tsite\r\n37.3\tYes\tSégou\r\n38\tNo\tKilifi\r\n\tDon't know\t\r\n"
IN_R = LABELLED.assign(temp=[37.3, 38, np.nan])

WRITERS = {
    "a.dta": lambda path: VISITS.to_stata(path, write_index=False, value_labels=LABELS, version=118),
    "old.dta": lambda path: VISITS.to_stata(path, write_index=False, value_labels=LABELS, version=114),
    "a.dta.gz": lambda path: VISITS.to_stata(path, write_index=False, value_labels=LABELS, version=118),
    "a.sav": lambda path: pyreadstat.write_sav(VISITS, path, variable_value_labels=LABELS),
    "a.zsav": lambda path: pyreadstat.write_sav(VISITS, path, variable_value_labels=LABELS, compress=True),
    "a.xpt": lambda path: pyreadstat.write_xport(LABELLED, path),
    "a.rds": lambda path: rdata.write_rds(path, IN_R),
    "a.RData": lambda path: rdata.write_rda(path, {"n": 3, "visits": IN_R}, compression="xz"),
    "a[1].parquet": lambda path: pl.DataFrame(IN_R.to_dict("list")).write_parquet(path),
    "a.csv.gz": lambda path: path.write_bytes(gzip.compress(TEXT.encode())),
    "windows.csv": lambda path: path.write_bytes(TEXT.encode("cp1252")),
    "unicode.txt": lambda path: path.write_bytes(TEXT.encode("utf-16")),
}


def cells(path, **options):
    return pl.concat(batch.cells for batch in open_table(path, **options).batches())


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_cells_with_its_value_labels(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert (found := cells(tmp_path / name)).rows() == CELLS
    assert found.columns == ["temp", "cough", "site"]


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith(("csv", "txt"))])
def test_an_empty_file_or_half_of_one_is_refused(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    for size in path.stat().st_size // 2, 0:
        path.write_bytes(path.read_bytes()[:size])
        with pytest.raises(BadInput, match="damaged" if size else "empty|damaged"):
            cells(path)


@pytest.mark.parametrize("name", ["a.dta", "a.xpt"])
def test_a_file_without_its_last_labels_or_rows_is_refused(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(BadInput, match="its end is missing"):
        cells(path)


def test_an_spss_portable_file_is_read_with_its_names_in_capitals(tmp_path):
    pyreadstat.write_por(VISITS[["cough"]].assign(temp=[37.3, 38, np.nan]), path := tmp_path / "a.por")
    assert cells(path).to_dict(as_series=False) == {"COUGH": ["1", "2", "9"], "TEMP": ["37.3", "38", None]}
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(BadInput, match="damaged"):
        cells(path)


def test_dates_and_spss_missing_codes_are_read(tmp_path):
    day = datetime.date(2027, 3, 1)
    visits = pd.DataFrame({"date": [day, day], "rr": [40.0, 999.0]})
    pyreadstat.write_sav(
        visits, tmp_path / "a.sav", missing_ranges={"rr": [999.0]}, column_labels={"rr": "Rate"}
    )
    assert cells(tmp_path / "a.sav").rows() == [("2027-03-01", "40"), ("2027-03-01", None)]
    assert open_table(tmp_path / "a.sav").label("rr") == "Rate"


def test_rs_own_file_gives_factors_labels_dates_and_missing_values():
    assert cells(FIXTURES / "visits.rds").to_dict(as_series=False) == {
        "temp": ["37.3", "38", None],
        "well": ["true", None, "false"],
        "site": ["Ségou", None, "Kilifi"],
        "grade": ["mild", "severe", None],
        "day": ["2027-03-01", None, "2027-03-02"],
        "cough": ["Yes", "No", None],
        "sex": ["M", "F", "M"],
        "z": ["-1", "0", "1"],
    }


def test_sas_codes_take_their_labels_from_a_catalogue_beside_the_data(tmp_path):
    path = Path(shutil.copy(FIXTURES / "visits.sas7bdat", tmp_path))
    assert cells(path).rows() == [("37.3", "1"), ("38", "2"), (None, "9")]
    (tmp_path / "formats.sas7bcat").write_bytes(b"rubbish")
    with pytest.raises(BadInput, match=r"formats\.sas7bcat is damaged"):
        cells(path)
    shutil.copy(FIXTURES / "formats.sas7bcat", tmp_path)
    assert cells(path)["cough"].to_list() == ["Yes", "No", "9"]


def test_of_several_data_frames_the_one_with_the_wanted_columns_is_read(tmp_path):
    rdata.write_rda(path := tmp_path / "a.rda", {"sites": IN_R[["site"]], "visits": IN_R})
    assert cells(path, expect=["temp"]).rows() == CELLS
    with pytest.raises(BadInput, match="sites and visits"):
        cells(path)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_an_accent_far_down_a_file_is_read(tmp_path, encoding):
    (path := tmp_path / "a.csv").write_bytes(("a,b\n" + "1,Kilifi\n" * 50_000 + "2,Ségou\n").encode(encoding))
    assert cells(path).row(-1) == ("2", "Ségou")


def test_bengali_digits_are_numbers_answers_and_dates(tmp_path):
    (path := tmp_path / "a.csv").write_text("temp;cough;date\n৩৭,৫;১;২০২৭-০৩-০১\n৩৮,১২৫;না;\n", "utf-8")
    found = cells(path)
    assert open_table(path).numbers(found["temp"]).to_list() == [37.5, 38.125]
    assert open_table(path).numbers(pl.Series(["9\u09ea"])).to_list() == [None]
    assert yes_no(found["cough"]).to_list() == [1, 0]
    assert read_dates(found["date"]).to_list() == [datetime.date(2027, 3, 1), None]


@pytest.mark.parametrize(
    ("start", "name"),
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", r"old Office file \(.xls\)"),
        (b"MATLAB 5.0 MAT-file", "MATLAB"),
        (b"%PDF-1.7", "PDF"),
        (b"\x03\x7f\x01\x03\x05\x00\x00\x00", "dBase"),
        (b'<table border="1">', "web page"),
        (b"\xffBIOSEMI", r"named \.edf or \.bdf"),
        (b'[\n {"age": 3}]', "JSON"),
        (bytes(range(256)) * 4, "not text"),
    ],
)
def test_a_format_that_is_not_read_is_named(tmp_path, start, name):
    (path := tmp_path / "data.csv").write_bytes(start)
    with pytest.raises(BadInput, match=name):
        open_table(path)


@pytest.mark.parametrize("name", ["a.dta", "a[1].parquet", "a.rds"])
def test_a_file_too_large_to_hold_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(frames, "MAX_CELLS", 8)
    WRITERS[name](tmp_path / name)
    with pytest.raises(BadInput, match="over 8 cells"):
        open_table(tmp_path / name)


@pytest.mark.parametrize(("name", "library"), [("a.sav", "pyreadstat"), ("a.rds", "rdata")])
def test_a_missing_library_names_its_extra(cli, tmp_path, monkeypatch, name, library):
    WRITERS[name](tmp_path / name)
    monkeypatch.setitem(sys.modules, library, None)
    assert 'needs the "formats" extra' in cli("score", "decision", tmp_path / name).err
