import ast
import json
import math
import operator
import subprocess
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oxitriage_models import ModelError, kernel, load_model
from oxitriage_models.quantized import logistic_table
from tests import toolchain
from tests.models.children import document

MODEL = load_model("admission")
QUANTIZED = MODEL.quantized
LOWEST, HIGHEST = (np.array([round(10 * field.range[end]) for field in QUANTIZED.inputs]) for end in (0, 1))
NAMES = [field.name for field in QUANTIZED.inputs]
STRIDES = np.array([10 if field.kind == "yes_no" else 1 for field in QUANTIZED.inputs])
SPANS = (HIGHEST - LOWEST) // STRIDES
CORNERS = np.array(list(product(*((0, span) for span in SPANS)))) * STRIDES
tenths = st.tuples(*(st.integers(0, int(span)) for span in SPANS)).map(lambda row: (row * STRIDES).tolist())


def published_risk(rows):
    """Raihana's Table 3, written out."""
    inputs = dict(zip(NAMES, ((np.asarray(rows) + LOWEST) / 10).T, strict=True))
    shunt = 70 * np.log10(104 - inputs["spo2_pct"]) - 57
    signs = 2.18 * inputs["chest_indrawing"] - 0.86 * inputs["cough"] + 1.31 * inputs["difficult_breathing"]
    signs += -0.98 * inputs["diarrhoea"] + 1.09 * inputs["irritable"] + 2.19 * inputs["lethargic"]
    vitals = 0.02 * inputs["breaths_per_min"] + 0.02 * shunt + 0.43 * inputs["temp_c"]
    return 1 / (1 + np.exp(18.05 + 0.05 * inputs["age_days"] / 100 - signs - vitals))


def on_ints(row):
    return kernel.risk(kernel.log_odds(row, *QUANTIZED[1:]), logistic_table())


def on_arrays(rows):
    tables = [(position, np.array(table, np.int32)) for position, table in QUANTIZED.tables]
    total = kernel.log_odds(rows.T.astype(np.int32), QUANTIZED.intercept, QUANTIZED.weights, tables)
    return kernel.risk(total, np.array(logistic_table(), np.int32))


def sample(count):
    return np.vstack(
        [CORNERS, np.random.default_rng(1).integers(0, SPANS + 1, (count, len(SPANS))) * STRIDES]
    )


@settings(max_examples=300)
@given(tenths)
def test_it_is_within_tolerance_of_floating_point(row):
    assert on_ints(row) / kernel.RISK_ONE == pytest.approx(published_risk(row), abs=0.0005)


def test_arrays_give_the_bits_of_ints_and_stay_close_over_the_whole_range():
    rows = sample(500_000)
    risks = on_arrays(rows)
    assert risks.dtype == np.int32
    assert abs(risks / kernel.RISK_ONE - published_risk(rows)).max() < 0.00006
    assert risks[:3000].tolist() == [on_ints(row) for row in rows[:3000].tolist()]


@given(tenths)
def test_the_risk_never_rises_with_spo2(row):
    rows = np.tile(row, (701, 1))
    rows[:, NAMES.index("spo2_pct")] = range(701)
    assert (np.diff(on_arrays(rows)) <= 0).all()


def test_the_logistic_is_monotone_and_clamps_at_both_ends():
    totals = np.arange(-30 << 24, 30 << 24, 997)
    risks = kernel.risk(totals, np.array(logistic_table()))
    assert (np.diff(risks) >= 0).all()
    assert abs(risks / kernel.RISK_ONE - 1 / (1 + np.exp(-totals / 2**24))).max() < 2e-5


class SmallInt(int):
    """An int whose arithmetic fails outside MicroPython's small integers on a 32-bit board."""

    def __new__(cls, value):
        assert -(2**30) <= value < 2**30
        return super().__new__(cls, value)


for _name in ("add", "sub", "mul", "rshift", "and"):
    _operation = getattr(operator, f"__{_name}__")
    setattr(SmallInt, f"__{_name}__", lambda a, b, run=_operation: SmallInt(run(int(a), int(b))))
    setattr(SmallInt, f"__r{_name}__", lambda a, b, run=_operation: SmallInt(run(int(b), int(a))))


def test_every_step_stays_inside_31_bits():
    logistic = [SmallInt(entry) for entry in logistic_table()]
    for row in sample(300).tolist():
        total = kernel.log_odds(
            [SmallInt(value) for value in row], SmallInt(QUANTIZED.intercept), *QUANTIZED[2:]
        )
        assert isinstance(kernel.risk(total, logistic), SmallInt)


def test_the_kernel_has_no_import_branch_or_float():
    nodes = list(ast.walk(ast.parse(Path(kernel.__file__).read_text())))
    banned = (
        ast.Import,
        ast.ImportFrom,
        ast.If,
        ast.IfExp,
        ast.BoolOp,
        ast.While,
        ast.Match,
        ast.Call,
        ast.Div,
    )
    assert not [node for node in nodes if isinstance(node, banned)]
    assert not [node for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, float)]


def test_micropython_gives_the_same_bits(tmp_path):
    rows = sample(2000).tolist()
    (tmp_path / "kernel.py").write_text(Path(kernel.__file__).read_text())
    (tmp_path / "job.json").write_text(json.dumps([rows, QUANTIZED[1:], logistic_table()]))
    script = (
        "import json, kernel\nrows, model, logistic = json.load(open('job.json'))\n"
        "print(json.dumps([kernel.risk(kernel.log_odds(row, *model), logistic) for row in rows]))"
    )
    run = subprocess.run(
        [toolchain.micropython(), "-c", script], cwd=tmp_path, capture_output=True, check=True
    )
    assert json.loads(run.stdout) == [on_ints(row) for row in rows]


def test_a_recalibration_reaches_the_integers():
    model = load_model("admission", recalibration={"intercept": -1, "slope": 0.8})
    example = model.document["examples"][0]
    expected = 1 / (1 + math.exp(1 - 0.8 * math.log(example["risk"] / (1 - example["risk"]))))
    assert model.quantized.risk_range(example["given"]) == pytest.approx((expected, expected), abs=1e-4)


def test_a_refit_with_a_spline_gets_a_table():
    refit = document("admission")
    refit["fits"][0]["terms"].append(
        {"kind": "spline", "of": "temp_c", "knots": [39, 40, 41], "weights": [0, 1]}
    )
    model, hot = load_model(refit), refit["examples"][0]["given"] | {"temp_c": 40.6}
    assert len(model.quantized.tables) == 2
    assert model.quantized.risk_range(hot)[0] == pytest.approx(model.engine.estimate(hot).risk, abs=1e-4)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ({"kind": "linear", "of": "lethargic", "weight": 50}, "31-bit"),
        ({"kind": "product", "of": ["cough", "temp_c"], "weight": 0.1}, "product"),
    ],
)
def test_a_refit_that_the_kernel_cannot_hold_is_refused(term, message):
    refit = document("admission")
    refit["fits"][0]["terms"].append(term)
    with pytest.raises(ModelError, match=message):
        load_model(refit)
