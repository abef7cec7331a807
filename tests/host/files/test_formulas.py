import csv
import io

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oxitriage.files.formulas import as_text, column_as_text
from oxitriage.hub.storage import audit
from tests.host.hub.clients import make_visit

GUARDED = {
    "=1+1": "'=1+1",
    "x;=1+1": "x;'=1+1",
    "x\t=1+1": "x\t'=1+1",
    "\t=1+1": "\t'=1+1",
    "\uff1d1+1": "'\uff1d1+1",
    "\u3000@SUM(A1)": "'\u3000@SUM(A1)",
    'x;"=1+1"': 'x;\'"=1+1"',
    "Mary-Ann; a=b": "Mary-Ann; a=b",
}


@pytest.mark.parametrize(("cell", "guarded"), GUARDED.items())
def test_a_cell_and_a_column_get_the_same_guard(cell, guarded):
    assert as_text(cell) == column_as_text(pl.Series([cell])).item() == guarded


@given(st.text('=+-@\uff1d;\t\r\n \xa0\u3000"1a', max_size=8))
def test_the_two_regex_engines_agree_and_guarding_twice_adds_nothing(cell):
    guarded = as_text(cell + "a")
    assert column_as_text(pl.Series([cell + "a"])).item() == guarded == as_text(guarded)


def test_a_telephone_number_is_text_but_a_table_keeps_its_signed_numbers():
    assert as_text("+99900012345") == "'+99900012345"
    assert column_as_text(pl.Series(["-2.5", "+3", None])).to_list() == ["-2.5", "+3", None]


def test_the_log_and_the_cohort_are_guarded(cli, hub, phone, out):
    for cell in GUARDED:
        audit.log_reading(hub.database, "admin", "searched", cell)
    logged = {row["subject"] for row in csv.DictReader(io.StringIO(cli("hub", "log", hub.folder).out))}
    assert logged >= set(GUARDED.values())

    names = ["x;=1+1", "\uff1d1+1"]
    phone.sync(*(make_visit(name=name) for name in names))
    assert cli("export", "cohort", hub.folder, out / "c.csv", "--identifiers").status == 0
    cells = {cell for row in csv.reader(io.StringIO((out / "c.csv").read_text("utf-8"))) for cell in row}
    assert cells >= {GUARDED[name] for name in names}
