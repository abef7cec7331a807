"""Whatever is typed into a cell or an option gives the right value, or one sentence."""

import json
import tempfile
from contextlib import suppress
from datetime import date
from pathlib import Path

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from oxitriage.errors import BadInput
from oxitriage.files.dates import read_dates, unambiguous_dates
from oxitriage.study.accounts import account_of
from oxitriage.study.table_columns import TableColumns
from oxitriage.study.terminal import as_text
from oxitriage_study import Cohort, StudyError, validate
from tests.models.study.cohorts import ONE_CORE

SPELLINGS = ["%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%d-%b-%y", "%B %d, %Y"]
SPELLINGS += ["%d%b%Y"]


def written_from(*parts, most):
    return st.lists(st.sampled_from(parts), max_size=most).map("".join)


@given(
    st.lists(st.dates(date(1990, 1, 1), date(2060, 1, 1)), min_size=1),
    st.sampled_from(SPELLINGS),
    st.sampled_from(["", " 9:30", "T23:59:59"]),
)
def test_a_date_is_read_rightly_or_not_at_all(days, spelling, time):
    cells = pl.Series([day.strftime(spelling) + time for day in days])
    assert all(read in (day, None) for read, day in zip(unambiguous_dates(cells), days, strict=True))
    try:
        assert read_dates(cells).to_list() == days
    except BadInput:
        assert max(day.day for day in days) <= 12


@given(
    st.lists(
        st.none() | written_from("0", "1", "13", "2027", "99999", "/", " ", "May", "T", ":", "é", most=7)
    )
)
def test_any_cell_is_a_plausible_day_or_none(cells):
    days = unambiguous_dates(pl.Series(cells, dtype=pl.String))
    assert len(days) == len(cells)
    assert all(1900 <= day.year <= 2200 for day in days.drop_nulls())


def test_a_month_or_a_year_is_no_day():
    assert not unambiguous_dates(
        pl.Series(["11/2027", "2027-11", "202711", "March 2027", "2027", "012/2027"])
    ).count()


ODD_CELLS = st.sampled_from(
    ["", "NA", "0", "-1", "1e99", "1e-300", "yes", "a", "5 kg", "2027-01-31", "1,234"]
)
TERMS = st.builds(
    str.format,
    st.sampled_from(["{}", "{}", "rcs({},3)", "log({})", "factor({})", "shunt({})", "{}=1", "{}*b", "a:{}"]),
    st.sampled_from("aabbcd"),
)
RUBBISH = written_from("a", "b", "rcs", "log", "(", ")", ",", ":", "*", "=", "3", " ", most=8)


@settings(max_examples=60)
@given(
    st.dictionaries(st.tuples(st.integers(0, 59), st.integers(0, 4)), ODD_CELLS, max_size=2),
    st.lists(TERMS, min_size=1, max_size=2).map(",".join) | RUBBISH,
    st.fixed_dictionaries(
        {},
        optional={
            "subgroups": st.lists(written_from("a", "c", ":", ",", "70", "nan", most=4), max_size=1),
            "time": st.sampled_from("acd"),
            "later_from": st.sampled_from(["70", "nan", "2027-01-20", "2027-13-01"]),
            "site": st.sampled_from("bc"),
        },
    ),
)
def test_any_study_gives_a_result_or_a_sentence(odd, predictors, options):
    rows = [[n % 2, 40 + n * 7 % 59, n % 7 % 2, "xyz"[n % 3], f"2027-01-{1 + n // 2:02}"] for n in range(60)]
    lines = (";".join(odd.get((n, k), str(cell)) for k, cell in enumerate(row)) for n, row in enumerate(rows))
    with tempfile.TemporaryDirectory() as folder, suppress(StudyError, BadInput):
        (path := Path(folder, "cohort.csv")).write_text("\n".join(["y;a;b;c;d", *lines]))
        cohort = Cohort.of(TableColumns(path, expect=["y", predictors]), outcome="y")
        found = validate(cohort, predictors, resamples=3, workers=ONE_CORE, **options)
        assert 0 <= json.loads(json.dumps(found.as_json(), allow_nan=False))["auc"] <= 1
        assert "The AUC is" in as_text(account_of(found))
