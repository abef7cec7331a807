"""Random cohorts in columns, for the tests and the benchmark of the whole decision."""

import numpy as np

_NORMAL = {
    "breaths_per_min": (36, 10),
    "temp_c": (37.1, 0.8),
    "spo2_pct": (97, 3),
    "pulse_bpm": (125, 25),
    "muac_mm": (140, 14),
}
_COMMON = ("cough", "diarrhoea", "fever")


def random_columns(fields, rows, *, seed=0, blank=0.01, impossible=0.0):
    """Mostly mild illness, with every finding now and then."""
    random, columns = np.random.default_rng(seed), {}
    age_days = random.integers(30, 2000, rows).astype(float)
    for name, field in fields.items():
        if field.kind == "yes_no":
            column = 1.0 * (random.random(rows) < (0.3 if name in _COMMON else 0.015))
        elif field.kind == "choice":
            column = random.integers(len(field.choices), size=rows).astype(float)
            column[random.random(rows) < 0.8 * (name != "sex")] = np.nan
        elif field.is_duration:
            has_symptom = (columns[name.removesuffix("_days")] == 1) | (random.random(rows) < impossible)
            column = np.where(has_symptom, random.geometric(0.3, rows), np.nan)
        elif name in _NORMAL:
            column = random.normal(*_NORMAL[name], rows).clip(*field.range).round(field.decimals)
        elif name == "weight_kg":
            column = ((5 + age_days / 150) * random.lognormal(0, 0.2, rows)).round(1)
        else:
            column = age_days.copy() if name == "age_days" else random.uniform(*field.usual, rows).round()
        if field.kind == "number":
            column[random.random(rows) < impossible] = field.range[1] + 1
        column[random.random(rows) < blank] = np.nan
        columns[name] = column
    return columns


def children_of(columns, pack):
    """Each row as `consult` takes it."""

    def answer(field, number):
        return (
            field.choices[int(number)] if field.choices else number == 1 if field.kind == "yes_no" else number
        )

    for row in zip(*(column.tolist() for column in columns.values()), strict=True):
        numbers = zip(columns, row, strict=True)
        yield {name: answer(pack.questions[name], number) for name, number in numbers if number == number}
