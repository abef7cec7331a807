"""A model file, checked and ready to score."""

from collections.abc import Iterator, Mapping
from datetime import date
from typing import NamedTuple

from oxitriage_models import units
from oxitriage_models.arithmetic import MISSING, Values, is_known
from oxitriage_models.conditions import Condition, read_condition
from oxitriage_models.documents import Document, checked, require_schema, shipped
from oxitriage_models.engine import Engine
from oxitriage_models.errors import ModelError
from oxitriage_models.fields import Field, read_fields
from oxitriage_models.logistic import Logistic
from oxitriage_models.malaria import Malaria
from oxitriage_models.messages import Wording, english, require_wording
from oxitriage_models.post_test_odds import PostTestOdds
from oxitriage_models.quantized import TOLERANCE, Quantized, quantize
from oxitriage_models.rules import Action, Level, Rule, Urgency

ADMISSION = "admission"
SHIPPED = (ADMISSION, "diarrhoea-mortality", "diarrhoea-viral", "ebola", "malaria")

_ENGINES: dict[str, type[Engine]] = {"logistic": Logistic, "post_test_odds": PostTestOdds, "malaria": Malaria}
_COMMON_SETTINGS = ("model", "on", "hide_score", "advise_only", "thresholds", "guidance")
_EXAMPLE_TOLERANCE = 5e-6


class Threshold(NamedTuple):
    """A risk threshold, at which the model gives advice or raises the action."""

    name: str
    at_least: float
    level: Level
    """HOME for one that only gives advice."""
    for_fit: str | None
    before_recalibration: bool
    unless: Condition | None
    """The advice is withheld if this condition is true or unknown."""

    @property
    def action(self) -> Action | None:
        return self.level.action if self.level else None

    @classmethod
    def read(cls, document: Document, changed: Mapping[str, float]) -> "Threshold":
        if "action" in document and "unless" in document:
            raise ModelError(
                f'The threshold {document["name"]} raises the action, so it cannot have "unless".'
            )
        return cls(
            name=document["name"],
            at_least=changed.get(document["name"], document["at_least"]),
            level=Level.of(document.get("action", Action.HOME), document.get("urgency", Urgency.TODAY)),
            for_fit=document.get("for_fit"),
            before_recalibration=document.get("before_recalibration", False),
            unless=read_condition(document["unless"]) if "unless" in document else None,
        )


class Model(NamedTuple):
    name: str
    version: str
    document: Document
    inputs: Mapping[str, Field]
    applies_when: Condition
    typical_when: Condition
    thresholds: tuple[Threshold, ...]
    rules: tuple[Rule, ...]
    engine: Engine
    published: Engine
    """The engine without a programme's settings."""
    quantized: Quantized | None
    hide_score: bool
    advise_only: bool
    """The score is shown, and raises no action."""
    guidance_inputs: tuple[str, ...]
    """The findings for which the programme has care guidance."""
    wording: Wording
    """The English that the file and its settings add to the package's."""

    @property
    def raises_action(self) -> bool:
        return not self.advise_only and any(threshold.action for threshold in self.thresholds)

    def question_for(self, name: str) -> str:
        """The question that gives one of the inputs."""
        return self.inputs[name].same_as or name

    def in_model_units(self, values: Values, questions: Mapping[str, Field]) -> Values:
        converted = dict(values)
        for field in self.inputs.values():
            if field.same_as:
                answer, unit = values.get(field.same_as, MISSING), questions[field.same_as].unit
                converted[field.name] = units.convert(answer, given=unit, wanted=field.unit)
        return converted

    def out_of_range(self, values: Values) -> list[str]:
        return [name for name, field in self.inputs.items() if field.is_impossible(values.get(name, MISSING))]

    def lacking(self, values: Values) -> list[str]:
        """The fewest further inputs that would give a risk."""
        unknown = (
            [name for name in need if not is_known(values.get(name, MISSING))] for need in self.engine.needs
        )
        return min(unknown, key=len)


def _wording_keys(model: Model) -> Iterator[str]:
    phrases = ["title", *model.engine.phrases, *(threshold.name for threshold in model.thresholds)]
    phrases += [f"{threshold.name}_held" for threshold in model.thresholds if threshold.unless]
    phrases += ["atypical"] * ("typical_when" in model.document["population"])
    yield from (f"model.{model.name}.{phrase}" for phrase in dict.fromkeys(phrases))
    yield from (f"rule.{rule.name}" for rule in model.rules)
    for field in model.inputs.values():
        yield from [] if field.same_as else field.wording_keys()


def _check_example(model: Model, number: int, example: Document, quantized: Quantized | None) -> None:
    values: dict[str, float] = {}
    for name, answer in example["given"].items():
        if name not in model.inputs:
            raise ModelError(f"Worked example {number} gives {name}, which is not an input.")
        if problem := model.inputs[name].error_for(answer):
            raise ModelError(f"In worked example {number}, {problem.text()}.")
        values |= model.inputs[name].encode(model.inputs[name].number(answer))
    engine = model.published
    if "settings" in example:
        engine, quantized = _engine(model.document, model.inputs, example["settings"]), None
    if "on" in example:
        try:
            values |= engine.visit_values(date.fromisoformat(example["on"]), ())
        except ValueError:
            raise ModelError(f"Worked example {number} has a date that does not exist.") from None
    risk = engine.estimate(values).risk
    if not abs(risk - example["risk"]) <= example.get("within", _EXAMPLE_TOLERANCE):
        raise ModelError(f"Worked example {number} should give {example['risk']}, but gives {risk:.6f}.")
    if quantized and abs(quantized.risk_range(values)[0] - risk) > TOLERANCE:
        raise ModelError(
            f"Worked example {number} gives another risk in integers: give its inputs in tenths."
        )


def _engine(document: Document, inputs: Mapping[str, Field], settings: Document) -> Engine:
    kind = _ENGINES[document["kind"]]
    if unsupported := [name for name in settings if name not in (*kind.settings, *_COMMON_SETTINGS)]:
        raise ModelError(f'It has no setting "{unsupported[0]}".')
    return kind(document, inputs, settings)


def _quantized(engine: Engine) -> Quantized:
    if not isinstance(engine, Logistic) or len(engine.family) != 1:
        raise ModelError("The admission model must be logistic, with one fit.")
    return quantize(engine.family[0], engine.inputs)


def _build(document: Document, settings: Document) -> Model:
    name, inputs = document["name"], read_fields(document["inputs"])
    published = _engine(document, inputs, {})
    is_changed = any(setting not in _COMMON_SETTINGS for setting in settings)
    engine = _engine(document, inputs, settings) if is_changed else published
    changed, guidance = settings.get("thresholds", {}), settings.get("guidance", {})
    thresholds = [Threshold.read(threshold, changed) for threshold in document.get("thresholds", ())]
    if unknown := [name for name in changed if all(name != threshold.name for threshold in thresholds)]:
        raise ModelError(f"It has no threshold called {unknown[0]}.")
    if unknown := [
        fit for threshold in thresholds if (fit := threshold.for_fit) and fit not in published.fits
    ]:
        raise ModelError(f"A threshold is for the fit {unknown[0]}, which it does not have.")
    if unknown := [finding for finding in guidance if finding not in inputs]:
        raise ModelError(f"There is guidance for {unknown[0]}, which is not one of its inputs.")
    # A file may reword itself and add questions, but not reword the rules or another model.
    wording = {
        key: text
        for key, text in document.get("wording", {}).items()
        if key.startswith(f"model.{name}.") or key not in english()
    }
    model = Model(
        name=name,
        version=document["version"],
        document=document,
        inputs=inputs,
        applies_when=read_condition(document["population"].get("applies_when")),
        typical_when=read_condition(document["population"].get("typical_when")),
        thresholds=tuple(sorted(thresholds, key=lambda threshold: -threshold.at_least)),
        rules=tuple(map(Rule.read, document.get("rules", ()))),
        engine=engine,
        published=published,
        quantized=_quantized(engine) if name == ADMISSION else None,
        hide_score=settings.get("hide_score", False),
        advise_only=settings.get("advise_only", False),
        guidance_inputs=tuple(guidance),
        wording=wording | {f"guidance.{name}.{finding}": text for finding, text in guidance.items()},
    )
    require_wording(_wording_keys(model), {**english(), **wording}, owner="It")
    for number, example in enumerate(document["examples"], start=1):
        _check_example(model, number, example, None if is_changed else model.quantized)
    return model


def build_model(document: Document, settings: Document) -> Model:
    """From a document and settings that already fit the schema."""
    try:
        return _build(document, settings)
    except ModelError as error:
        reason = str(error)
        raise ModelError(
            f"The model {document['name']} cannot be used: {reason[0].lower()}{reason[1:]}"
        ) from None


def shipped_document(name: str) -> Document:
    if name not in SHIPPED:
        raise ModelError(f"There is no model called {name}; there is {', '.join(SHIPPED)}.")
    document: Document = shipped(f"models/{name}")
    return document


def load_model(source: str | bytes | Document, **settings: object) -> Model:
    """A shipped model by name, or any model from its file's text or document, with a pack's settings for it.

    The schema and the worked examples are checked first.
    """
    is_name = isinstance(source, str) and source.replace("-", "").isalnum()
    document = shipped_document(str(source)) if is_name else checked(source, "model")
    if settings:
        require_schema(settings, "settings", where="the settings")
    return build_model(document, settings)
