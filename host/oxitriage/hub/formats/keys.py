"""The programme's keys: an age key that decrypts phones' files, and an ECDSA key that signs replies."""

import base64
from typing import Any, Literal, Self

import pyrage
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils

from oxitriage.errors import BadInput
from oxitriage.hub.formats.documents import StrictModel
from oxitriage.hub.languages import _


def to_base64(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def from_base64(text: str) -> bytes:
    try:
        return base64.b64decode(text + "=" * (-len(text) % 4), altchars="-_", validate=True)
    except ValueError:
        raise BadInput("Some data that should be base64 is damaged.") from None


def encrypt_for(recipient: str, data: bytes) -> bytes:
    try:
        return bytes(pyrage.encrypt(data, [pyrage.x25519.Recipient.from_str(recipient)]))
    except (pyrage.RecipientError, pyrage.EncryptError):
        raise BadInput("The file gives no key with which to encrypt its receipt.") from None


class Keys(StrictModel):
    """The signature is ECDSA on P-256 because every browser's WebCrypto has it; old ones lack Ed25519."""

    format: Literal["oxitriage-keys"] = "oxitriage-keys"
    format_version: Literal[1] = 1
    age_identity: str
    signing_key: str

    def __repr__(self) -> str:
        return "Keys(...)"

    @classmethod
    def generate(cls) -> Self:
        secret = ec.generate_private_key(ec.SECP256R1()).private_numbers().private_value
        return cls(age_identity=str(pyrage.x25519.Identity.generate()), signing_key=f"{secret:064x}")

    @property
    def recipient(self) -> str:
        return str(self._identity().to_public())

    @property
    def verify_key(self) -> str:
        form = serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
        return to_base64(self._signer().public_key().public_bytes(*form))

    def sign(self, payload: str) -> dict[str, Any]:
        """Return a signed envelope. The payload stays a string, so verifiers need no canonical JSON."""
        r, s = utils.decode_dss_signature(self._signer().sign(payload.encode(), ec.ECDSA(hashes.SHA256())))
        signature = to_base64(r.to_bytes(32) + s.to_bytes(32))
        return {"format": "oxitriage-signed", "format_version": 1, "payload": payload, "signature": signature}

    def decrypt(self, encrypted: bytes) -> bytes:
        if not encrypted.startswith(b"age-encryption.org/"):
            raise BadInput(_("This is not a file from a phone, or it was changed on the way."))
        try:
            return bytes(pyrage.decrypt(encrypted, [self._identity()]))
        except (pyrage.DecryptError, OSError) as error:
            if "No matching keys" in str(error):
                raise BadInput(_("This file was made for another programme.")) from None
            raise BadInput(_("This file is cut short or damaged: copy it from the phone again.")) from None

    def _identity(self) -> Any:
        return pyrage.x25519.Identity.from_str(self.age_identity)

    def _signer(self) -> ec.EllipticCurvePrivateKey:
        return ec.derive_private_key(int(self.signing_key, 16), ec.SECP256R1())
