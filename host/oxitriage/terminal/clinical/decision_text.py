"""Formats a decision for a terminal. It avoids rich, whose import would slow down `assess`."""

import shutil
import textwrap
from collections.abc import Iterator

import typer

from oxitriage_models import Action, Decision, Message

_COLOURS = {Action.REFER: "red", Action.REVIEW: "yellow", Action.HOME: "green"}
_MAX_WIDTH = 100


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def _wrapped(text: str, lead: str = "  ") -> str:
    width = max(30, min(_MAX_WIDTH, shutil.get_terminal_size().columns))
    return textwrap.fill(_sentence(text), width, initial_indent=lead, subsequent_indent=" " * len(lead))


def _banner(decision: Decision) -> str:
    text = decision.text(Message(f"action.{decision.action}"))
    return typer.style(f" {text.upper()} ", fg=_COLOURS[decision.action], bold=True, reverse=True)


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
    yield heading(Message("heading.advice"))
    yield from (_wrapped(translate(advice), "  - ") for advice in decision.advice)
    for assessment in decision.assessments.values():
        yield heading(assessment.title)
        yield from (_wrapped(translate(advice)) for advice in assessment.advice)
        yield from (
            typer.style(_wrapped(translate(finding), "    "), dim=True) for finding in assessment.findings
        )
        yield from (_wrapped(translate(care), "  - ") for care in assessment.guidance)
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
