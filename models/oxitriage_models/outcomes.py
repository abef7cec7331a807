"""Which outcome a model predicts. A refit may have changed it."""

from oxitriage_models.documents import Document

RECALIBRATE = "oxitriage study recalibrate"


def other_outcome(document: Document) -> str | None:
    """The cohort's column that the model was refitted to, if that is not the outcome it was made for."""
    outcome: str | None = document.get("made", {}).get("other_outcome")
    return outcome


def is_unrecorded(document: Document) -> bool:
    """An older recalibrated file repeats the original model's outcome, whatever it was fitted to."""
    made = document.get("made", {})
    return made.get("by") == RECALIBRATE and not made.keys() & {"outcome_column", "other_outcome"}


def describe_outcome(document: Document) -> str:
    if is_unrecorded(document):
        return "The outcome that it was recalibrated to, which its file does not record"
    return str(document["outcome"])
