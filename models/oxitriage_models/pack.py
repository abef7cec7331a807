"""A programme's pack: its questions, rules, models and their settings, from one JSON document."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from oxitriage_models import units
from oxitriage_models.arithmetic import MISSING
from oxitriage_models.conditions import NO, YES, Condition, names_in, truth_as_value
from oxitriage_models.documents import Document, checked, shipped
from oxitriage_models.errors import ModelError
from oxitriage_models.fields import Answer, Field, field_of, read_fields
from oxitriage_models.messages import Wording, english, format_number, require_wording
from oxitriage_models.model import Model, build_model, shipped_document
from oxitriage_models.rules import Rule, with_limit

REFER = "action:refer"
"""A value for models' conditions: 1 if the child is referred, and missing while answers are."""

SPO2_FAILED = Field("spo2_failed", "yes_no", optional=True)
"""Oximetry was tried, and gave no SpO2. Whatever measures sets it, so it is never asked.

Every pack takes it, including one whose rules do not use it.
"""


class Pack(NamedTuple):
    name: str
    version: int
    document: Document
    """Self-contained: shipped rules and models that the file only named are included in full."""
    questions: Mapping[str, Field]
    """Every field, in order: the rules' questions, the models' further ones, and `SPO2_FAILED`."""
    rules: tuple[Rule, ...]
    models: tuple[Model, ...]
    """Those that are switched on."""
    english: Wording

    @property
    def askable(self) -> list[Field]:
        """The fields that a health worker may be asked for."""
        return [field for field in self.questions.values() if field is not SPO2_FAILED]

    def wording(self, language: str, translation: Wording | None = None) -> Wording:
        """A message file under the pack's own wording in that language. English fills any gap."""
        return {**self.english, **(translation or {}), **self.document.get("wording", {}).get(language, {})}

    def values(self, answers: Mapping[str, Answer]) -> dict[str, float]:
        """Checked answers as numbers, with whether each rule holds."""
        values: dict[str, float] = {}
        for name, answer in answers.items():
            values |= self.questions[name].encode(self.questions[name].number(answer))
        for rule in self.rules:
            values[rule.outcome] = truth_as_value(rule.when.truth(values))
        return values

    def applicable(self, answers: Mapping[str, Answer]) -> list[Field]:
        """The questions that this child's age and answers so far call for, each once and in order."""
        values = self.values(answers)
        names = {name for name in self.document["rules"]["questions"] if self.is_asked(name, values)}
        for model in self.models:
            model_values = model.in_model_units(values, self.questions)
            conditions = [model.applies_when]
            # A rule uses an optional answer if it is given, but does not cause it to be asked.
            in_rules = {field_of(name) for rule in model.rules for name in names_in(rule.when)}
            wanted = {name for name in in_rules if name in model.inputs and not model.inputs[name].optional}
            if model.applies_when.truth(model_values) == YES and not model.out_of_range(model_values):
                conditions += [threshold.unless for threshold in model.thresholds if threshold.unless]
                wanted |= {*model.engine.predictors, *model.engine.extra_questions}
            wanted |= {field_of(name) for condition in conditions for name in names_in(condition)}
            names |= {model.question_for(name) for name in wanted if name in model.inputs}
        return [field for name, field in self.questions.items() if name in names]

    def is_asked(self, name: str, values: Mapping[str, float]) -> bool:
        return bool(self.questions[name].ask_when.truth(values) == YES)

    def is_ruled_out(self, name: str, values: Mapping[str, float]) -> bool:
        return bool(self.questions[name].ask_when.truth(values) == NO)

    def all_clear(self, **answers: Answer | None) -> dict[str, Answer]:
        """These answers, and "no" to every other yes/no question that they call for."""
        given = {name: answer for name, answer in answers.items() if answer is not None}
        while unasked := [
            field.name
            for field in self.applicable(given)
            if field.kind == "yes_no" and field.name not in given
        ]:
            given |= dict.fromkeys(unasked, False)
        return given

    def shown(self, name: str, value: float) -> str:
        """A measurement for display. It never rounds across a limit of the rules, nor SpO2 up."""
        comparisons = (comparison for rule in self.rules for comparison in rule.when.comparisons())
        limits = [
            limit for comparison in comparisons if comparison.name == name for limit in comparison.limits
        ]
        field = self.questions[name]
        return format_number(value, [*limits, *field.usual], decimals=field.decimals, down=name == "spo2_pct")

    def switched(self, *, on: Collection[str | Model] = (), off: Collection[str] = ()) -> "Pack":
        """The same pack with models switched on or off. A model that it lacks is added."""
        entries = {entry["model"]["name"]: entry for entry in self.document["models"]}
        for model, is_on in (*((model, True) for model in on), *((name, False) for name in off)):
            if isinstance(model, Model):
                entries[model.name] = {"model": model.document}
            else:
                entries[model] = {**(entries.get(model) or {"model": shipped_document(model)}), "on": is_on}
        return _build({**self.document, "models": list(entries.values())})


def _read_rules(document: Document) -> list[Rule]:
    limits, documents = document.get("limits", {}), document["rules"]["rules"]
    if unknown := [name for name in limits if all(name != rule["name"] for rule in documents)]:
        raise ModelError(f"The pack sets a limit for {unknown[0]}, which is not a rule.")
    return [
        Rule.read(with_limit(rule, limits[rule["name"]]) if rule["name"] in limits else rule)
        for rule in documents
    ]


def _add_questions(questions: dict[str, Field], model: Model) -> None:
    for name, field in model.inputs.items():
        if field.same_as:
            source = questions.get(field.same_as)
            fits = (
                source is not None and source.unit in units.alternatives(field.unit) and name not in questions
            )
        else:
            source = questions.setdefault(name, field)
            fits = (source.unit, source.choices) == (field.unit, field.choices)
        if not (source and fits and source.kind == field.kind):
            raise ModelError(
                f"The model {model.name} has another kind or unit of {name} than the pack asks for."
            )


def _require_names(conditions: Iterable[Condition], known: Collection[str], owner: str) -> None:
    """A misspelt name would never be answered, and its rule would never fire."""
    for condition in conditions:
        if unknown := [name for name in names_in(condition) if name not in known]:
            raise ModelError(f"{owner} refers to {unknown[0]}, which is not a question or an earlier rule.")


def _check_names(pack: Pack) -> None:
    def names(fields: Iterable[Field]) -> set[str]:
        return {name for field in fields for name in field.encode(MISSING)}

    known = names(pack.questions[name] for name in pack.document["rules"]["questions"]) | {SPO2_FAILED.name}
    owners = {rule.name: model for model in pack.models for rule in model.rules}
    for rule in pack.rules:
        if rule.outcome in known:
            raise ModelError(f"The pack has two rules called {rule.name}.")
        model_inputs = owners[rule.name].inputs.values() if rule.name in owners else ()
        _require_names(
            [rule.when],
            known | names(field for field in model_inputs if not field.same_as),
            f"The rule {rule.name}",
        )
        known.add(rule.outcome)
    _require_names((field.ask_when for field in pack.questions.values()), known, "A question")
    for model in pack.models:
        model_names = known | names(model.inputs.values())
        _require_names([model.applies_when, model.typical_when], model_names, f"The model {model.name}")
        guards = (threshold.unless for threshold in model.thresholds if threshold.unless)
        _require_names(guards, model_names | {REFER}, f"The model {model.name}")


def _check_limits(pack: Pack) -> None:
    """A limit in the wrong unit, such as an SpO2 of 0.87, would switch its rule off unnoticed."""
    for rule in pack.rules:
        for comparison in rule.when.comparisons():
            field = pack.questions.get(comparison.name)
            if field and not all(field.range[0] <= limit <= field.range[1] for limit in comparison.limits):
                raise ModelError(f"The rule {rule.name} has a limit outside the range of {field.name}.")


def _wording_keys(pack: Pack) -> Iterator[str]:
    yield from (f"rule.{rule.name}" for rule in pack.rules)
    yield from (key for field in pack.askable for key in field.wording_keys())


def _build(source: Document) -> Pack:
    entries = [
        {**entry, "model": shipped_document(entry["model"])} if isinstance(entry["model"], str) else entry
        for entry in source["models"]
    ]
    if len({entry["model"]["name"] for entry in entries}) < len(entries):
        raise ModelError("The pack holds two models of the same name.")
    document: dict[str, Any] = {**source, "rules": source.get("rules") or shipped("rules"), "models": entries}
    models = tuple(build_model(entry["model"], entry) for entry in entries if entry.get("on", True))
    questions, wording = read_fields(document["rules"]["questions"]), dict(english())
    for model in models:
        _add_questions(questions, model)
        wording |= model.wording
    questions.setdefault(SPO2_FAILED.name, SPO2_FAILED)
    pack = Pack(
        name=document["name"],
        version=document["version"],
        document=document,
        questions=questions,
        rules=(*_read_rules(document), *(rule for model in models for rule in model.rules)),
        models=models,
        english=wording | document.get("wording", {}).get("en", {}),
    )
    _check_names(pack)
    _check_limits(pack)
    require_wording(_wording_keys(pack), pack.english, owner="The pack")
    return pack


def load_pack(source: str | bytes | Document) -> Pack:
    """From a pack's JSON text or document, once its schema and its models' worked examples are checked."""
    return _build(checked(source, "pack"))


@cache
def default_pack() -> Pack:
    """The shipped rules and models. The tests check their schema, so that each start need not."""
    return _build(shipped("pack"))
