"""WebID 2.0, whose layout is documented: a four-letter head, then 22 characters for each GUID."""

from __future__ import annotations

from base64 import urlsafe_b64decode, urlsafe_b64encode
from uuid import UUID

_LENGTHS = {"Ab": 71, "Em": 48, "RD": 48, "Fm": 48}


def encoded_guid(guid: str) -> str:
    return urlsafe_b64encode(UUID(guid).bytes_le)[:22].decode()


def id_only(web_id: str) -> str:
    """The form that survives renames and moves. A server may answer in Full whatever was asked."""
    length = _LENGTHS.get(web_id[2:4])
    return "I" + web_id[1:length] if web_id.startswith("F1") and length else web_id


def element_web_id(database_web_id: str, guid: str) -> str:
    return f"I1Em{database_web_id[4:26]}{encoded_guid(guid)}"


def server_web_id(database_web_id: str) -> str:
    return f"I1RS{database_web_id[4:26]}"


def encoded_owner(attribute_web_id: str) -> str:
    return attribute_web_id[27:49]


def belongs_to(attribute_web_id: str, guid: str) -> bool:
    return encoded_owner(attribute_web_id) == encoded_guid(guid)


def element_id(web_id: str) -> str:
    """The GUID in an element's WebID of any form but PathOnly, which has none."""
    encoded = web_id[4:26] if web_id[0] in "LD" else web_id[26:48]
    return str(UUID(bytes_le=urlsafe_b64decode(encoded + "==")))
