"""An attribute as PI Web API describes it."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any, TypeVar
from zlib import crc32

from msgspec import field

from airflow_provider_patterncache.exceptions import RequestError
from airflow_provider_patterncache.matching.hierarchy import Listed
from airflow_provider_patterncache.matching.match import Attribute
from airflow_provider_patterncache.piwebapi.replies import Reply
from airflow_provider_patterncache.piwebapi.webids import id_only

log = logging.getLogger(__name__)
T = TypeVar("T")

HANDLE_FIELDS = (
    "WebId",
    "Type",
    "DefaultUnitsNameAbbreviation",
    "IsExcluded",
    "DataReferencePlugIn",
    "ConfigString",
    "DataReference.PIPoint.Id",
    "DataReference.PIPoint.Path",
)
LISTED_FIELDS = (*HANDLE_FIELDS, "Id", "Path", "CategoryNames", "IsHidden", "HasChildren")


class _Point(Reply):
    id: int | None = None
    path: str | None = None

    def checksum(self) -> int | None:
        """A point's number is unique only within its archive."""
        archive = (self.path or "").lower().rpartition("\\")[0]
        return None if self.id is None else crc32(f"{archive};{self.id}".encode())


class _DataReference(Reply):
    point: _Point | None = field(name="PIPoint", default=None)


class Handle(Reply):
    web_id: str
    type: str | None = None
    default_units_name_abbreviation: str | None = None
    is_excluded: bool | None = None
    data_reference_plug_in: str | None = None
    config_string: str | None = None
    data_reference: _DataReference | None = None

    def as_attribute(self, value: Any = None) -> Attribute:
        kind, unit, plug_in = self.type or "", self.default_units_name_abbreviation or None, self.data_reference_plug_in
        if kind in ("Double", "Single") and value is not None:
            value = float(value) if isinstance(value, int | float) else None  # JSON sends 100.0 as 100, NaN as text
        if not plug_in:
            return Attribute(id_only(self.web_id), kind, unit, value, "")
        configuration = crc32(f"{plug_in};{self.config_string};{kind};{unit}".lower().encode())
        point = self.data_reference.point if self.data_reference else None
        identity = point.checksum() if point else None
        return Attribute(id_only(self.web_id), kind, unit, value, plug_in, configuration, identity)


class ListedHandle(Handle, kw_only=True):
    id: str
    path: str
    category_names: list[str] | None = None
    is_hidden: bool | None = None
    has_children: bool | None = None

    @property
    def own_path(self) -> str:
        return self.path.partition("|")[2]

    def as_listed(self) -> Listed:
        return Listed(self.own_path, self.category_names or (), bool(self.is_hidden), self.as_attribute())


class PointLookup:
    """Has AF say which PI point each attribute reads. For that it asks the Data Archive, which may be down."""

    def __init__(self) -> None:
        self._works = True

    def __call__(self, ask: Callable[[str | None], T]) -> T:
        """Call ``ask`` with the ``associations`` that add the points or, once that has failed, with none."""
        if not self._works:
            return ask(None)
        try:
            return ask("DataReference")
        except RequestError as error:
            answer = ask(None)
            self._works = False
            log.warning("going on without the attributes' PI points, because %s", error)
            return answer
