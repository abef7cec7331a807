"""Just past each limit, a file is refused in one sentence, under a cap on memory and time."""

import json

import pytest

from oxitriage.errors import BadInput
from oxitriage.study.table_columns import MAX_ROWS, TableColumns
from oxitriage_models.answers import MAX_ANSWERS
from oxitriage_models.documents import MAX_BYTES, MAX_DEPTH
from tests.capped import refusal
from tests.models.children import custom_model, pack_document


def nested(depth):
    return {"all": [nested(depth - 1)]} if depth else {"yes": "cough"}


@pytest.mark.parametrize(
    ("command", "document", "message"),
    [
        ("assess", "x" * MAX_BYTES, "larger than the limit of 4 MB"),
        ("assess", {f"f{n}": 1 for n in range(MAX_ANSWERS + 1)}, "more than 1000 answers"),
        (
            "models",
            custom_model(population={"description": "", "applies_when": nested(MAX_DEPTH // 2)}),
            "nested",
        ),
        ("models --pack", pack_document(*["ebola"] * 33), "at most 32"),
    ],
    ids=["bytes", "answers", "depth", "models"],
)
def test_a_json_file(tmp_path, command, document, message):
    (path := tmp_path / "file.json").write_text(json.dumps(document))
    assert message in refusal(*command.split(), path, memory_mb=200, processor_s=5)


def test_a_cohort_of_too_many_rows(tmp_path):
    (path := tmp_path / "cohort.csv").write_text("died,age\n" + "1,5\n" * (MAX_ROWS + 1))
    assert "over 5,000,000 rows" in refusal(
        "study", "validate", path, "--outcome", "died", "--predictors", "age"
    )


def test_only_the_columns_that_a_study_uses_count_towards_its_cells(tmp_path, monkeypatch):
    monkeypatch.setattr("oxitriage.study.table_columns.MAX_CELLS", 5)
    (path := tmp_path / "cohort.csv").write_text("died,age,ward\n1,5,a\n0,6,b\n")
    columns = TableColumns(path, expect=["died", "log(age)"])
    assert columns.values("age").tolist() == [5, 6]
    with pytest.raises(BadInput, match="over 5 cells"):
        columns.values("ward")
