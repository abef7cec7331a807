import csv
import io
import zipfile

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oxitriage.errors import BadInput
from oxitriage.files.tables import delimited, open_table

WANTED = ["age_days", "spo2_pct"]


@pytest.fixture
def saved(tmp_path):
    def save(content, **options):
        path = tmp_path / "cohort.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_table(path, **{"expect": WANTED} | options)

    return save


def values(table, names=WANTED):
    columns, batches = [table.require(name) for name in names], list(table.batches())
    return [[n for batch in batches for n in table.strict_numbers(batch, column)] for column in columns]


def rows(table):
    return [
        (line, *cells)
        for batch in table.batches()
        for line, cells in zip(batch.lines, batch.cells.rows(), strict=True)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "age_days,spo2_pct\n1200,97.5\n30,88\n",
        "\ufeffage_days,spo2_pct\r\n1200,97.5\r\n30,88",
        "age_days,spo2_pct\r1200,97.5\r30,88\r",
        "Age (days);SpO2 %\n1.200;97,5\n30;88\n",
        "AGE DAYS \t SpO₂ (%)\n1\u202f200\t97,5\n30\t88\n",
        "age_days|spo2_pct\n1'200|97.5\n3e1|88.0\n",
        '"age_days","spo2_pct"\n"1,200","97.5"\n"30","88"\n',
        'age_days, spo2_pct\n1.200, "97,5"\n30, 88\n',
        "sep=;\nspo2_pct;age_days;;\n97,5;1200;;\n;;;\n  \n88;30;;\n;;;\n",
        'Ward 3, May, all children, by age\n\n"Made by:",Amina\nage_days,spo2_pct\n1200,97.5,\n\n30,88,\n',
        ',age_days,note,spo2_pct\n0,1200,"two\nlines",97.5\n1,30,5" tall,88\n',
    ],
)
@pytest.mark.parametrize("expect", [WANTED, ["age_days"]])
def test_a_table_reads_the_same_however_it_was_saved(saved, text, expect):
    assert values(saved(text, expect=expect)) == [[1200, 30], [97.5, 88]]


def test_with_nothing_expected_the_header_is_still_found_under_a_title(saved):
    table = saved("Ward 3\n\nname;weight;\nAmina;7,5;\n", expect=())
    assert table.columns == ("name", "weight")
    assert rows(table) == [(4, "Amina", "7,5")]


def test_one_column_of_decimal_commas_is_one_column(saved):
    assert values(saved("spo2_pct\n97,5\n88,1\n"), ["spo2_pct"]) == [[97.5, 88.1]]


def test_blanks_are_missing_and_nothing_else_is(saved):
    table = saved("age_days,spo2_pct\n1,\n2,NA\n3,nan\n4,-\n5\n")
    assert np.isnan(values(table)[1]).all()
    cells = pl.Series(["inf", "1,2,3", "12 34", "5 kg", "1e999", ",", "\u22125", None])
    assert table.numbers(cells).to_list() == [None] * 6 + [-5, None]


def test_an_ambiguous_number_is_settled_by_the_caller_or_refused(saved):
    text = "age_days;spo2_pct\n30;88\n1,200;97\n"
    with pytest.raises(BadInput, match=r"Line 3 .* '1,200' could mean 1200 or 1\.2000"):
        values(saved(text))
    assert values(saved(text, decimal="."))[0] == [30, 1200]
    assert values(saved(text, decimal=","))[0] == [30, 1.2]
    with pytest.raises(BadInput, match="could mean"):
        values(saved("age_days;spo2_pct\n30;88.5\n1.200;97,5\n"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("1,2\n3,4\n", "no header"),
        ("age,sat\n1,2\n", "no column called 'age_days'; it has 'age', 'sat'"),
        ("age_days,spo2_pct,SpO2 %\n1,2,3\n", "more than one column"),
        ("age_days,spo2_pct\n1,97\n\n2,high\n", "Line 4 .* 'high' is not a number"),
        ("age_days,spo2_pct\n1,97\n1,97\n2,97,5\n", "Line 4 .* 3 cells"),
        ('age_days,spo2_pct\n1,97\n2,"97\n3,98\n', "Line 3 .* quote"),
        ("age_days,spo2_pct\n1,97\n".encode("utf-16")[:-1], "not text in UTF-8, UTF-16"),
        (b"PK\x03\x04 and then rubbish", "damaged"),
        pytest.param("x" * 200_000, "line of more than", id="long line"),
        pytest.param("x," * 3000, "more than 2,000 columns", id="wide"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(saved, content, cause):
    with pytest.raises(BadInput, match=cause):
        values(saved(content))


def test_column_names_are_never_taken_for_patterns(saved):
    table = saved('*,^a.*$,a,a\n1, 2,3,"4"\n', expect=())
    assert table.columns == ("*", "^a.*$", "a", "a (column 4)")
    assert rows(table) == [(2, "1", "2", "3", "4")]


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, cells in sheets.items():
        sheet = book.create_sheet(title)
        for place, value in cells.items():
            sheet[place] = value
    book.save(file)
    return file.getvalue()


CHILDREN = {"B2": "Ward 3", "B4": "Age days", "C4": "SpO2 %", "B5": 1200, "C5": "97,5", "B7": 1.234, "C7": 88}


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(saved):
    table = saved(workbook(notes={"A1": "Read me"}, children=CHILDREN))
    assert values(table) == [[1200, 1.234], [97.5, 88]]
    assert [row[0] for row in rows(table)] == [5, 7]
    with pytest.raises(BadInput, match="sheets 'may' and 'june'"):
        saved(workbook(may=CHILDREN, june=CHILDREN))


def test_a_workbook_too_large_to_hold_is_refused_before_it_is_loaded(saved):
    with pytest.raises(BadInput, match="as far out as column XFD and row 1,048,576"):
        saved(workbook(children=CHILDREN | {"XFD1048576": "oops"}))


def test_an_archive_of_something_else_is_refused(saved):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("cohort.csv", "age_days,spo2_pct\n")
    with pytest.raises(BadInput, match=r"not an \.xlsx"):
        saved(file.getvalue())


CELLS = st.text(alphabet='ab1 ,;"\né', max_size=5)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(CELLS, CELLS), max_size=12),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(1, 60),
)
def test_whatever_the_csv_module_writes_comes_back_at_any_block_size(
    tmp_path_factory, written, separator, quoting, block_chars
):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows([WANTED, *written])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_BLOCK_CHARS", block_chars)
        read = [row[1:] for row in rows(open_table(path, expect=WANTED))]
    expected = [tuple(cell.strip() or None for cell in row) for row in written]
    assert read == [row for row in expected if any(row)]


@settings(max_examples=100)
@given(st.text(alphabet='ab1.,;"\n\r\t \0\ufeff', max_size=40))
def test_any_text_gives_rows_or_a_message(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(text.encode())
    try:
        lines = [row[0] for row in rows(open_table(path))]
    except BadInput as refusal:
        assert "any.csv" in str(refusal)  # noqa: PT017
    else:
        assert lines == sorted(set(lines))


@pytest.mark.parametrize("space", [" ", "\t", "\N{NO-BREAK SPACE}"])
@pytest.mark.parametrize("row", ["_a b,c", "a b_,c", "a b,_c", "a b,c_"])
def test_a_lone_space_is_trimmed_at_any_edge_of_a_cell(saved, row, space):
    assert rows(saved("age_days,spo2_pct\n" + row.replace("_", space))) == [(2, "a b", "c")]
