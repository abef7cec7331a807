"""WHO's community chart alone, as a pack to compare others with. It has no oximetry and no scores."""

from oxitriage_models.documents import shipped
from oxitriage_models.pack import Pack, default_pack
from oxitriage_models.pack_file import load_pack

ICCM = "iccm"


def iccm_pack() -> Pack:
    """The chart has one kind of referral, which is urgent."""
    kept = shipped("iccm")["rules"]
    rules = {
        rule.name: {"urgency": "now"} if rule.name in kept else {"off": True}
        for rule in default_pack().protocol.rules
    }
    return load_pack({**shipped("pack"), "name": ICCM, "models": [], "changes": {"rules": rules}})
