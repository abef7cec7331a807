"""A programme's pack: its changes to the protocol, its models and their settings, from one JSON document."""

from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from oxitriage_models import growth, units
from oxitriage_models.arithmetic import MISSING, Number, Values
from oxitriage_models.conditions import NO, YES, Comparison, Count, Testable, names_in
from oxitriage_models.documents import Document, shipped
from oxitriage_models.errors import ModelError
from oxitriage_models.fields import Answer, Field, field_of
from oxitriage_models.malaria import Malaria, Setting
from oxitriage_models.messages import Wording, english, format_number, require_wording
from oxitriage_models.model import SHIPPED, Model, build_model, shipped_document
from oxitriage_models.protocol import Protocol
from oxitriage_models.protocol_changes import changed_protocol, renamed_wording, with_own_rule_names
from oxitriage_models.rules import Action, Level, Result, Rule
from oxitriage_models.steps import Steps, require_names, work_out

REFER = "action:refer"
"""A value for models' conditions: 1 if the child is referred, and missing while answers are."""

SPO2_FAILED = Field("spo2_failed", "yes_no", optional=True, asked=False)
"""Oximetry was tried, and gave no SpO2. Whatever measures sets it."""

CANNOT_SWALLOW, MAY_CHOKE, TEST_DUE = _FINDINGS_THE_CODE_READS = (
    "finding:cannot_swallow",
    "finding:may_choke",
    "finding:malaria_test_due",
)

RESULT = Field("result", "choice", choices=tuple(Result))


class Pack(NamedTuple):
    name: str
    version: int
    document: Document
    """It holds its models in full, and only its changes to the protocol."""
    protocol: Protocol
    """The shipped one, with those changes."""
    questions: Mapping[str, Field]
    """Every field, in order: the protocol's questions, then the models' further ones."""
    rules: tuple[Rule, ...]
    """The protocol's and the models'."""
    steps: Steps
    models: tuple[Model, ...]
    """Those that are switched on."""
    malaria: Setting
    english: Wording

    @property
    def askable(self) -> list[Field]:
        """The fields that a health worker may be asked for."""
        predictors = {name for model in self.models for name in model.engine.predictors}
        return [field for field in self.questions.values() if field.asked or field.name in predictors]

    def wording(self, language: str, translation: Wording | None = None) -> Wording:
        """A message file under the pack's own wording in that language. English fills any gap."""
        return {**self.english, **(translation or {}), **self.document.get("wording", {}).get(language, {})}

    def values(self, answers: Mapping[str, Answer]) -> dict[str, float]:
        """Checked answers as numbers, with whether each finding and rule holds."""
        return self.evaluate({name: self.questions[name].number(answer) for name, answer in answers.items()})

    def evaluate(self, numbers: Values) -> dict[str, Number]:
        """The same from each question's number, or its column of numbers."""
        values: dict[str, Number] = {f"model:{name}": 0.0 for name in SHIPPED}
        values |= {f"model:{model.name}": 1.0 for model in self.models}
        for name, number in numbers.items():
            values |= self.questions[name].encode(number)
        values[growth.WEIGHT_FOR_AGE] = growth.z_score(growth.WEIGHT_FOR_AGE, values)
        shown = (model.engine for model in self.models if not model.hide_score)
        values |= self.malaria.values(next((e for e in shown if isinstance(e, Malaria)), None), values)
        return work_out(self.steps.before, values)

    def applicable(self, answers: Mapping[str, Answer]) -> list[Field]:
        """The questions that this child's age and answers so far call for, each once and in order."""
        values = self.values(answers)
        names = {name for name in self.protocol.questions if self.is_asked(name, values)}
        for model in self.models:
            model_values = model.in_model_units(values, self.questions)
            conditions = [model.applies_when]
            # A rule uses an optional answer if it is given, but does not cause it to be asked.
            in_rules = {field_of(name) for rule in model.rules for name in names_in(rule.when)}
            wanted = {name for name in in_rules if name in model.inputs and not model.inputs[name].optional}
            if model.applies_when.truth(model_values) == YES and not model.out_of_range(model_values):
                conditions += [threshold.unless for threshold in model.thresholds if threshold.unless]
                wanted |= set(model.engine.predictors)
            wanted |= {field_of(name) for condition in conditions for name in names_in(condition)}
            names |= {model.question_for(name) for name in wanted if name in model.inputs}
        return [field for name, field in self.questions.items() if name in names]

    def is_asked(self, name: str, values: Mapping[str, float]) -> bool:
        return bool(self.questions[name].asked and self.questions[name].ask_when.truth(values) == YES)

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
        return build_pack({**self.document, "models": list(entries.values())})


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


def score_value(model_name: str, action: Action) -> str:
    """The name under which conditions find whether a model's risk reaches a threshold with this action."""
    return f"score:{model_name}:{action}"


def _any_rule(rules: Collection[Rule], lowest: Level) -> Count:
    return Count(
        1, tuple(Comparison(rule.outcome, "at_least", (1,)) for rule in rules if rule.level >= lowest)
    )


def _ordered(pack: Pack) -> Steps:
    """Also checks every name that a condition uses."""
    protocol = pack.protocol
    conditions: dict[str, Testable] = {f"finding:{entry.name}": entry.when for entry in protocol.findings}
    for rule in (*pack.rules, *protocol.rules_off):
        if rule.outcome in conditions:
            raise ModelError(f"The pack has two rules called {rule.name}.")
        conditions[rule.outcome] = rule.when
    conditions |= {medicine.outcome: medicine for medicine in protocol.medicines.values()}
    conditions |= {f"exception:{entry.name}": entry.when for entry in protocol.exceptions}
    conditions["rules:any"] = _any_rule(pack.rules, Level.REVIEW)
    conditions["rules:refer"] = _any_rule(pack.rules, Level.TODAY)
    given = set(pack.evaluate(dict.fromkeys(pack.questions.keys() - {"age_days"}, MISSING))) | {"age_days"}
    given |= {f"exception:{entry['name']}" for entry in protocol.document["exceptions"] if entry.get("off")}
    model_names = (*SHIPPED, *(model.name for model in pack.models))
    later = {
        *RESULT.encode(MISSING),
        *(score_value(name, action) for name in model_names for action in Action),
    }
    steps = Steps.order(conditions, given=given, later=later)

    known = given | steps.before.keys()
    for field in pack.questions.values():
        require_names([field.ask_when, field.needed_when], known, f"The question {field.name}")
    for model in pack.models:
        names = known | {name for field in model.inputs.values() for name in field.encode(MISSING)}
        require_names([model.applies_when, model.typical_when], names, f"The model {model.name}")
        guards = (threshold.unless for threshold in model.thresholds if threshold.unless)
        require_names(guards, names | {REFER}, f"The model {model.name}")
    known |= later | steps.after.keys()
    for entry in protocol.care_conditions():
        require_names([entry.when], known, f"The protocol's {entry.name}")
    for name in _FINDINGS_THE_CODE_READS:
        if name not in steps.before:
            raise ModelError(f"The protocol's {name} cannot depend on the result.")
    return steps


def _check_limits(pack: Pack) -> None:
    """A limit in the wrong unit, such as an SpO2 of 0.87, would switch its rule off unnoticed."""
    for rule in pack.rules:
        for comparison in rule.when.comparisons():
            field = pack.questions.get(comparison.name)
            if field and not all(field.range[0] <= limit <= field.range[1] for limit in comparison.limits):
                raise ModelError(f"The rule {rule.name} has a limit outside the range of {field.name}.")


def _wording_keys(pack: Pack) -> Iterator[str]:
    yield from (f"rule.{rule.name}" for rule in pack.rules)
    yield from (key for field in pack.questions.values() for key in field.wording_keys())
    yield from pack.protocol.wording_keys()


def build_pack(source: Document) -> Pack:
    """From a document of the current format that already fits the schema."""
    entries = [
        {**entry, "model": shipped_document(entry["model"])} if isinstance(entry["model"], str) else entry
        for entry in source["models"]
    ]
    if len({entry["model"]["name"] for entry in entries}) < len(entries):
        raise ModelError("The pack holds two models of the same name.")
    document: dict[str, Any] = {**source, "models": entries}
    changes = document.get("changes", {})
    protocol = Protocol.read(changed_protocol(changes, document.get("limits", {})))
    models = tuple(
        build_model(with_own_rule_names(entry["model"], protocol.document), entry)._replace(
            document=entry["model"]
        )
        for entry in entries
        if entry.get("on", True)
    )
    renamed = changes.get("renamed", {})
    questions, wording = dict(protocol.questions), {**english(), **dict(renamed_wording(english(), renamed))}
    for model in models:
        _add_questions(questions, model)
        wording |= dict(renamed_wording(model.document.get("wording", {}), {name: name for name in renamed}))
        wording |= model.wording
    malaria = sorted(
        (e for e in entries if e["model"]["kind"] == "malaria"), key=lambda e: not e.get("on", True)
    )
    pack = Pack(
        name=document["name"],
        version=document["version"],
        document=document,
        protocol=protocol,
        questions=questions,
        rules=(*protocol.rules, *(rule for model in models for rule in model.rules)),
        steps=Steps({}, {}),
        models=models,
        malaria=Setting.read(malaria[0] if malaria else {}),
        english=wording | document.get("wording", {}).get("en", {}),
    )
    pack = pack._replace(steps=_ordered(pack))
    _check_limits(pack)
    require_wording(_wording_keys(pack), pack.english, owner="The pack")
    return pack


@cache
def default_pack() -> Pack:
    """The shipped protocol and models. The tests check their schema, so that each start need not."""
    return build_pack(shipped("pack"))
