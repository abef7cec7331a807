"""The admission score's part in the decision: it decides, advises, or is recorded and not shown."""

from oxitriage.hub.languages import N_, Labels
from oxitriage.hub.publishing.pack_changes import ScoreMode, is_silent
from oxitriage_models import Pack
from oxitriage_models.model import ADMISSION

DESCRIPTIONS = Labels(
    decide=N_("Decides: a high risk refers the child"),
    advise=N_("Advises: the worker sees it, and it refers nobody"),
    hide=N_("Hidden: it is recorded, and neither shown nor used"),
)


def mode_of(pack: Pack, *, after_study: bool = False) -> ScoreMode | None:
    """None if the score is switched off. With `after_study`, what it will be once a silent study ends."""
    model = next((model for model in pack.models if model.name == ADMISSION), None)
    if model is None:
        return None
    if model.hide_score and not (after_study and is_silent(pack)):
        return "hide"
    return "advise" if model.advise_only else "decide"
