"""The rules for AF names."""

import re

_LEGAL = re.compile(r"""[^\x00-\x1f*'?;{}\[\]|`"\\]{1,259}""")


def fold(name: str) -> str:
    """Upper-case as .NET does, one character to one: ``ß`` does not become ``SS``."""
    if name.isascii():
        return name.upper()
    return "".join(upper if len(upper := letter.upper()) == 1 else letter for letter in name)


def check_name(name: str) -> str:
    if not _LEGAL.fullmatch(name):
        raise ValueError(f"{name!r} is not a legal AF name")
    return name
