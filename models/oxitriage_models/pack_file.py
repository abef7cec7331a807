"""Loads a pack from its file: the schema, the migration of an older one, and its worked examples."""

from typing import Any

from oxitriage_models.consultation import consult
from oxitriage_models.decision import Refusal
from oxitriage_models.documents import Document, identified, require_schema
from oxitriage_models.errors import ModelError
from oxitriage_models.pack import Pack, build_pack
from oxitriage_models.schema import quote


def pack_document(source: str | bytes | Document) -> Document:
    """A pack's document in the current format, checked against the schema."""
    document = identified(source, "pack")
    if document.get("format_version") == 1:
        from oxitriage_models.pack_migration import migrated

        return migrated(document)
    require_schema(document, "pack", where="the pack file")
    return document


def work_example(example: Document, pack: Pack) -> dict[str, Any]:
    """A worked example as this pack decides it. Every other yes/no question is answered no."""
    given = example["given"]
    try:
        consult(given, pack)
    except Refusal as refusal:
        raise ModelError(f"In the worked example {quote(example['name'])}: {refusal}") from None
    decision = consult(pack.all_clear(**given), pack, confirmed=given)
    return {
        **example,
        "result": decision.result.value,
        "give": {dose.medicine.name: dose.dose for dose in decision.care.doses},
        "revisit_days": decision.care.revisit_days,
    }


def load_pack(source: str | bytes | Document) -> Pack:
    """From a pack's JSON text or document, once its schema and its own worked examples are checked."""
    pack = build_pack(pack_document(source))
    for example in pack.document.get("changes", {}).get("examples", ()):
        worked = work_example(example, pack)
        if wrong := [key for key in example if example[key] != worked[key]]:
            raise ModelError(
                f"The worked example {quote(example['name'])} should have {wrong[0]} "
                f"{quote(example[wrong[0]])}, but has {quote(worked[wrong[0]])}."
            )
    return pack
