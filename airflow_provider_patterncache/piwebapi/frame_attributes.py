"""The attributes that event frames have of their own."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.exceptions import ResolutionError
from airflow_provider_patterncache.matching.frame import Frame
from airflow_provider_patterncache.matching.match import Attribute
from airflow_provider_patterncache.matching.selection import in_any_case
from airflow_provider_patterncache.piwebapi.client import Client, resource
from airflow_provider_patterncache.piwebapi.current import CurrentValues, Source
from airflow_provider_patterncache.piwebapi.database import AfDatabase
from airflow_provider_patterncache.piwebapi.handles import HANDLE_FIELDS, ListedHandle
from airflow_provider_patterncache.piwebapi.lookup import selected
from airflow_provider_patterncache.piwebapi.paging import list_each
from airflow_provider_patterncache.piwebapi.replies import Items, Reply
from airflow_provider_patterncache.piwebapi.times import format_time
from airflow_provider_patterncache.piwebapi.webids import id_only


def read_attributes(client: Client, frames: Sequence[Frame], paths: Sequence[str]) -> list[dict[str, Attribute | None]]:
    """For each frame, these attributes with their values. With no time given, AF uses the frame's own."""
    listings = list_each(
        client,
        [f"eventframes/{frame.web_id}/attributes" for frame in frames],
        Items[ListedHandle],
        searchFullHierarchy=True,
        showHidden=True,
        selectedFields=selected("Items.", [*HANDLE_FIELDS, "Id", "Path"]),
        webIdType="IDOnly",
    )
    by_path = (
        {handle.own_path.lower(): handle for handle in handles if not handle.is_excluded} for handles in listings
    )
    found = [{path: own.get(path.lower()) for path in paths} for own in by_path]
    sources = [
        Source(id_only(handle.web_id), handle.path, bool(handle.data_reference_plug_in))
        for handles in found
        for handle in handles.values()
        if handle
    ]
    values = iter(CurrentValues(client).read(sources))
    # What an attribute reads is no part of the frame: a change of that alone is not a change of the frame.
    return [
        {
            path: replace(handle.as_attribute(next(values)), configuration=None) if handle else None
            for path, handle in handles.items()
        }
        for handles in found
    ]


def refuse_unknown(client: Client, database: AfDatabase, paths: Sequence[str]) -> None:
    """None of the frames at hand has these attributes. One that no template and no other frame has is misspelt."""
    if not paths:
        return
    templates = (database.template(name) for name in database.template_names())
    names = [template.name for template in templates if template and template.kind == "EventFrame"]
    known = [path for name in names for path in database.template_attributes(name)]
    for path in paths:
        if path.lower() not in map(str.lower, known) and not _on_any_frame(client, database, path):
            raise ResolutionError(f"unknown attribute '{path}': no event frame has it{suggest(path, known)}")


def _on_any_frame(client: Client, database: AfDatabase, path: str) -> bool:
    first = resource(
        f"assetdatabases/{database.web_id}/eventframeattributes",
        attributeNameFilter=in_any_case(path.rpartition("|")[2]),
        startTime=format_time(0),
        searchFullHierarchy=True,
        maxCount=1,
        selectedFields="Items.Id",
    )
    return bool(client.get(first, Items[Reply]).items)
