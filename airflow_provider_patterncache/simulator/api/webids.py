"""WebID 2.0: a form letter, ``1``, a marker for the kind of object, GUID tokens, then the path."""

from base64 import b64decode, urlsafe_b64encode

from airflow_provider_patterncache.simulator.af.names import fold
from airflow_provider_patterncache.simulator.af.objects import Named
from airflow_provider_patterncache.simulator.api.messages import ApiError

FORMS = {"Full": "F", "IDOnly": "I", "PathOnly": "P", "LocalIDOnly": "L", "DefaultIDOnly": "D"}
FORMS_WITH_PATH = "FP"

SERVER = "RS"
DATABASE = "RD"
ELEMENT = "Em"
TEMPLATE = "ET"
CATEGORY = "EC"
EVENT_FRAME = "Fm"
POINT = "DP"
UNIT = "Ut"
UNIT_CLASS = "UC"
ATTRIBUTE_CATEGORY = "AC"
ATTRIBUTE = "AbE"
FRAME_ATTRIBUTE = "AbF"
ATTRIBUTE_TEMPLATE = "ATE"

TOKEN_LENGTH = 22
_TOKENS_AFTER_SERVER = {SERVER: 0, ATTRIBUTE: 2, FRAME_ATTRIBUTE: 2}


def own_token(marker: str, item: Named) -> str:
    """What follows the server's token: nothing, in the WebID of the server itself."""
    return "" if marker == SERVER else item.token


def has_marker(web_id: str, marker: str) -> bool:
    return web_id.startswith(marker, 2)


def encode(form: str, marker: str, server: str, tokens: str, path: str) -> str:
    if form == "I":
        return f"I1{marker}{server}{tokens}"
    if form in "LD":
        return f"{form}1{marker}{tokens}"
    encoded_path = urlsafe_b64encode(fold(path[2:]).encode()).rstrip(b"=").decode()
    return f"P1{marker}{encoded_path}" if form == "P" else f"F1{marker}{server}{tokens}{encoded_path}"


def decode(web_id: str, marker: str, server: str) -> tuple[str | None, str | None]:
    """Give the object's tokens and its folded path. Either is ``None`` if the WebID does not supply it."""
    form, payload = web_id[:1], web_id[2 + len(marker) :]
    length = TOKEN_LENGTH * _TOKENS_AFTER_SERVER.get(marker, 1)
    if has_marker(web_id, marker) and web_id[1] == "1":
        if form in "LD" and len(payload) == length:
            return payload, None
        end = TOKEN_LENGTH + length
        tokens = payload[TOKEN_LENGTH:end] if payload.startswith(server) else None
        if form == "I" and len(payload) == end:
            return tokens, None
        if form == "F" and (path := _decode_path(payload[end:])):
            return tokens, path
        if form == "P" and (path := _decode_path(payload)):
            return None, path
    raise ApiError(400, f"Unknown or invalid WebID format: '{web_id}'.")


def _decode_path(text: str) -> str | None:
    try:
        path = b64decode(text + "=" * (-len(text) % 4), altchars="-_", validate=True).decode()
    except ValueError:
        return None
    return "\\\\" + fold(path) if path else None
