"""Decisions, scoring and studies."""

import json
from contextlib import contextmanager
from functools import partial

import numpy as np
import polars as pl

import oxitriage_study
from oxitriage_models import consult, default_pack, load_model
from oxitriage_models.cohort import score_columns
from tests.benchmarks.scale import Case, command
from tests.models.study.cohorts import fevers, outpatients

_PREDICTORS = "rcs(age_days,3),temp_c,shunt(spo2_pct),lethargic,chest_indrawing"


def register(rows):
    """A clinic's register, with what a study must sort out: names, codes, categories, notes and gaps."""
    random, children = np.random.default_rng(1), outpatients(rows, intercept=-0.7)
    columns = {name: children[name].to_numpy() for name in children}
    columns["date"] = columns["date"].astype("datetime64[D]") + random.integers(-200, 200, rows)
    columns |= {
        "Visit ID": [f"{code:032x}" for code in random.integers(2**62, size=rows)],
        "site": random.choice(["Basse Santa Su", "Bansang", "Fatoto", "Sabi"], rows),
        "muac_cm": np.where(random.random(rows) < 0.1, np.nan, random.normal(14, 1.2, rows).round(1)),
        **{
            name: 1 * (random.random(rows) < 0.3)
            for name in ("blood_in_stool", "vomiting_3_a_day", "breastfed")
        },
        **{f"lab_{number}": random.normal(10, 2, rows).round(1) for number in range(8)},
    }
    columns["viral"] = 1 * (random.random(rows) < 0.2 + 0.3 * columns["vomiting_3_a_day"])
    return pl.DataFrame(columns, nan_to_null=True)


def with_diarrhoea(rows):
    return register(rows).with_columns(diarrhoea=pl.lit(1))


def with_risks(rows):
    return register(rows).with_columns(risk=(101 - pl.col("spo2_pct")) / 50)


def on_a_file(before, *after, make=register):
    """Saved as a French spreadsheet would."""

    @contextmanager
    def prepared(folder, rows):
        path, children = folder / "cohort.csv", make(rows)
        words = pl.col("cough").replace_strict({0: "non", 1: "Oui"}, default=None)
        children.with_columns(words).write_csv(
            path, separator=";", decimal_comma=True, date_format="%d/%m/%Y"
        )
        yield command(*before.split(), path, *(word.format(folder=folder) for word in after))

    return prepared


def study(name, *after, outcome="admission", **options):
    return on_a_file(f"study {name}", "--outcome", outcome, *after, **options)


def tested_fevers(rows):
    visits = fevers(rows)
    return pl.DataFrame({name: visits[name].to_numpy() for name in visits}, nan_to_null=True)


def visits(count):
    children = outpatients(count).drop(columns=["date", "admission"]).to_dict("records")
    pack, more = (
        default_pack(),
        {"muac_mm": 131, "fever": True, "fever_days": 2, "sex": "male", "weight_kg": 9},
    )
    signs = {name for name, field in pack.questions.items() if field.kind == "yes_no"}
    return [
        pack.all_clear(
            **more, **{name: bool(value) if name in signs else value for name, value in child.items()}
        )
        for child in children
    ]


@contextmanager
def consulting(folder, count):
    children = visits(count)
    yield lambda: [consult(child).to_json() for child in children]


@contextmanager
def assessing(folder, models):
    document = default_pack().document
    model_json = json.dumps(document["models"][1]["model"])
    wording = {
        key: text
        for key, text in default_pack().english.items()
        if key.startswith("model.diarrhoea-mortality")
    }
    copies = [
        json.loads(
            json.dumps(json.loads(model_json) | {"wording": wording}).replace(
                "diarrhoea-mortality", f"local-{n}"
            )
        )
        for n in range(models - 1)
    ]
    pack = document | {"models": [document["models"][0], *({"model": copy} for copy in copies)]}
    (folder / "pack.json").write_text(json.dumps(pack))
    (folder / "child.json").write_text(json.dumps(visits(1)[0] | {"diarrhoea": True}))
    yield command("assess", folder / "child.json", "--pack", folder / "pack.json")


@contextmanager
def scoring(folder, rows):
    model, children = load_model("admission"), outpatients(rows)
    columns = {name: children[name].to_numpy(float) for name in model.inputs}
    yield partial(score_columns, model, columns, rows=rows)


def in_memory(name, *arguments, **options):
    @contextmanager
    def prepared(folder, rows):
        children, run = register(rows), getattr(oxitriage_study, name)
        yield lambda: run(oxitriage_study.Cohort.of(children, outcome="admission"), *arguments, **options)

    return prepared


_LIBRARY, _LINE = "library", "command line"
_SCORED = "-o", "{folder}/scored.csv"
_REPORT = "--report", "{folder}/report.html"
_OLDER = "--where", "age_days >= 365"
_FEW_TREES = "--trees", "100", "--repeats", "20", "--forest-repeats", "2"
CASES = [
    Case("decide", _LIBRARY, 200, "children", consulting),
    Case("assess with a programme's pack", _LINE, 3, "models", assessing),
    Case("score", _LIBRARY, 50_000, "rows", scoring),
    Case("score", _LINE, 50_000, "rows", on_a_file("score admission", *_SCORED)),
    Case("score --where", _LINE, 50_000, "rows", on_a_file("score admission", *_OLDER, *_SCORED)),
    Case("score decision", _LINE, 10_000, "rows", on_a_file("score decision", "--assume-no", *_SCORED)),
    Case(
        "validate the decision, with a report",
        _LINE,
        10_000,
        "rows",
        study("validate", "--model", "decision", "--assume-no", *_OLDER, *_REPORT),
    ),
    Case(
        "score by a site's history",
        _LINE,
        50_000,
        "rows",
        on_a_file(
            "score diarrhoea-viral", "--site", "gambia", "--use", "history", *_SCORED, make=with_diarrhoea
        ),
    ),
    Case("validate predictors", _LIBRARY, 5000, "rows", in_memory("validate", _PREDICTORS, site="site")),
    Case(
        "validate predictors",
        _LINE,
        5000,
        "rows",
        study("validate", "--predictors", _PREDICTORS, "--by-site", "site"),
    ),
    Case(
        "validate a model, with a report",
        _LINE,
        20_000,
        "rows",
        study(
            "validate",
            "--model",
            "admission",
            "--by",
            "site",
            "--time",
            "date",
            "--report",
            "{folder}/report.html",
        ),
    ),
    Case(
        "validate predictors, 20 imputations",
        _LINE,
        2000,
        "rows",
        study("validate", "--predictors", f"{_PREDICTORS},muac_cm", "--imputations", "20"),
    ),
    Case(
        "validate a model, 20 imputations",
        _LINE,
        2000,
        "rows",
        study("validate", "--model", "diarrhoea-mortality", "--imputations", "20", make=with_diarrhoea),
    ),
    Case(
        "validate predictors, with effect plots and a model file",
        _LINE,
        5000,
        "rows",
        study("validate", "--predictors", f"{_PREDICTORS},site", "--out", "{folder}/model.json", *_REPORT),
    ),
    Case(
        "validate a column of risks",
        _LINE,
        20_000,
        "rows",
        study("validate", "--risks", "risk", *_REPORT, make=with_risks),
    ),
    Case("recalibrate by cross-validation", _LINE, 20_000, "rows", study("recalibrate", "--folds", "10")),
    Case("recalibrate", _LIBRARY, 20_000, "rows", in_memory("recalibrate", load_model("admission"))),
    Case("recalibrate every term", _LINE, 20_000, "rows", study("recalibrate", "--update", "all")),
    Case("derive raihana", _LINE, 2000, "rows", study("derive raihana")),
    Case("derive ahmed, 100 trees", _LINE, 2000, "rows", study("derive ahmed", *_FEW_TREES)),
    Case(
        "derive colubri, 20 imputations", _LINE, 2000, "rows", study("derive colubri", "--imputations", "20")
    ),
    Case("derive brintz", _LINE, 2000, "rows", study("derive brintz", outcome="viral", make=with_diarrhoea)),
    Case(
        "derive taneja, 3 folds",
        _LINE,
        1000,
        "rows",
        study("derive taneja", "--folds", "3", "--trees", "50", outcome="malaria", make=tested_fevers),
    ),
]
