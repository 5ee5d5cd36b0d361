"""GUIDs in their two spellings: the ``Id`` text, and the 22-character token inside a WebID."""

from base64 import urlsafe_b64encode
from hashlib import blake2s


def derive(seed: str) -> tuple[str, str]:
    """Give the text and the token of a GUID that depends only on ``seed``."""
    return spell(blake2s(seed.encode(), digest_size=16).digest())


def spell(guid: bytes) -> tuple[str, str]:
    """Give the text and the token. Going through ``uuid.UUID`` would double the time to generate a plant."""
    digits = guid.hex()
    text = f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"
    microsoft_order = guid[3::-1] + guid[5:3:-1] + guid[7:5:-1] + guid[8:]
    return text, urlsafe_b64encode(microsoft_order)[:22].decode()
