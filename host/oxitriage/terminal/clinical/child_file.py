"""One child's answers from a JSON file, as other programs write them."""

import re
import sys
from pathlib import Path

from oxitriage.terminal.clinical.model_choice import read_json_file
from oxitriage_models import Field, Pack, parse_child
from oxitriage_models.documents import MAX_BYTES, Pairs

_YES_NO = dict.fromkeys(("1", "1.0", "yes", "true"), True) | dict.fromkeys(("0", "0.0", "no", "false"), False)
_NUMBER = re.compile(r"-?[0-9]{1,9}(\.[0-9]+)?")


def _coerced(answer: object, field: Field | None) -> object:
    """Coerce an answer: pandas and R write yes as 1, and ODK writes text.

    Unclear values are left to be refused.
    """
    if field is None or not isinstance(answer, str | int | float):
        return answer
    if not (text := str(answer).strip().lower()):
        return None
    if field.kind == "yes_no":
        return _YES_NO.get(text, answer)
    if field.kind == "choice":
        # A model file holds the category 2 as "n2", and "The Gambia" as "the_gambia".
        position = field.position_of(f"{float(text):.15g}" if _NUMBER.fullmatch(text) else text)
        return answer if position is None else field.choices[int(position)]
    return float(text) if isinstance(answer, str) and _NUMBER.fullmatch(text) else answer


def read_child(file: Path, pack: Pack) -> Pairs:
    """The file "-" is standard input."""
    if str(file) == "-":
        child = parse_child(getattr(sys.stdin, "buffer", sys.stdin).read(MAX_BYTES + 1))
    else:
        child = read_json_file(file, parse_child)
    return [(name, _coerced(answer, pack.questions.get(name))) for name, answer in child]
