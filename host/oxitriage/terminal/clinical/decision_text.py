"""Formats a decision for a terminal. It avoids rich, whose import would slow down `assess`."""

import shutil
import textwrap
from collections.abc import Iterator

import typer

from oxitriage_models import Action, Decision, Message, Result

_COLOURS = {
    Result.REFER_NOW: "red",
    Result.REFER_TODAY: "magenta",
    Result.TREAT_AT_HOME: "yellow",
    Result.HOME_CARE: "green",
    Result.NOT_FINISHED: "white",
}
_MAX_WIDTH = 100


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def _wrapped(text: str, lead: str = "  ") -> str:
    width = max(30, min(_MAX_WIDTH, shutil.get_terminal_size().columns))
    return textwrap.fill(_sentence(text), width, initial_indent=lead, subsequent_indent=" " * len(lead))


def _banner(decision: Decision) -> str:
    text = decision.text(Message(f"result.{decision.result}"))
    return typer.style(f" {text.upper()} ", fg=_COLOURS[decision.result], bold=True, reverse=True)


def _lines(decision: Decision) -> Iterator[str]:
    translate = decision.text

    def heading(message: Message) -> str:
        return "\n" + typer.style(translate(message), bold=True)

    yield _banner(decision)
    for reason in decision.reasons:
        mark = "!" if reason.action is Action.REFER else "-"
        yield typer.style(
            _wrapped(translate(reason.message), f"  {mark} "), bold=reason.action is Action.REFER
        )
    care = decision.care
    if care.classifications:
        yield heading(Message("heading.classifications"))
        names = (translate(Message(f"classification.{name}")) for name in care.classifications)
        yield _wrapped("; ".join(names) + ".")
    if care.doses or care.withheld:
        yield heading(Message("heading.treatments"))
        yield from (_wrapped(translate(dose.message), "  - ") for dose in care.doses)
        yield from (_wrapped(translate(withheld.message), "  ! ") for withheld in care.withheld)
    yield heading(Message("heading.advice"))
    yield from (_wrapped(translate(advice), "  - ") for advice in decision.advice)
    for assessment in decision.assessments.values():
        yield heading(assessment.title)
        yield from (_wrapped(translate(advice)) for advice in assessment.advice)
        yield from (
            typer.style(_wrapped(translate(finding), "    "), dim=True) for finding in assessment.findings
        )
        yield from (_wrapped(translate(line), "  - ") for line in assessment.guidance)
    if decision.notes:
        yield heading(Message("heading.notes"))
        yield from (_wrapped(translate(note)) for note in decision.notes)


def print_decision(decision: Decision) -> None:
    """In colour where stdout is a terminal."""
    typer.echo("\n".join(_lines(decision)))


def referral_line(decision: Decision) -> str:
    """One line with the referral and its reasons, shown as soon as it is known."""
    reasons = (decision.text(reason.message) for reason in decision.reasons if reason.action is Action.REFER)
    return f"{_banner(decision)} {_sentence('; '.join(reasons))}."
