"""The simulated server's costs and limits, and a switch for each thing not known about the real one."""

from dataclasses import dataclass, fields
from typing import Any, Literal, get_args


@dataclass(frozen=True, kw_only=True)
class Behaviour:
    """Numbers are costs and limits. Every other field is a switch, set to the likeliest behaviour."""

    #: Seconds slept for each HTTP request. A batch pays it once.
    request_latency: float = 0.0
    #: Seconds slept for each object or value returned.
    item_latency: float = 0.0
    #: Seconds slept for each item that ``startIndex`` skips.
    offset_latency: float = 0.0
    #: Seconds slept for each element listed with ``associations=Paths``.
    paths_latency: float = 0.0

    #: A larger ``maxCount``, or more identifiers in one call, is refused with 400.
    max_items: int = 150_000
    #: Requests and sub-requests allowed in ``rate_window`` before 429; 0 is no limit. PI's default is 1000.
    rate_limit: int = 0
    #: Seconds over which ``rate_limit`` is counted.
    rate_window: float = 1.0
    #: A longer URL is refused with 414, except inside a batch.
    max_url_bytes: int = 16_384
    #: A longer segment of a URL's path is refused with 400, except inside a batch.
    max_segment_length: int = 260
    #: A longer request body is refused with 413.
    max_body_bytes: int = 4_194_304

    #: Items with equal names come in a new order on every request sorted by name.
    shuffle_name_ties: bool = False
    #: ``sortField=ID`` orders GUIDs as text, or last group first as SQL Server does.
    id_order: Literal["text", "sql"] = "text"
    #: Paging links are right, absent, or name a port that the client cannot reach.
    paging_links: Literal["present", "absent", "unreachable"] = "present"
    #: A search of the full hierarchy returns an element once for each parent.
    repeat_elements: bool = False
    #: A search of the full hierarchy below an element returns that element too.
    root_in_results: bool = False
    #: A search of the full hierarchy below an element follows weak references.
    search_follows_weak: bool = True
    #: A ``templateName`` that does not exist gives 400, or an empty list.
    unknown_template: Literal["error", "empty"] = "error"
    #: An element carries the categories of its template's bases.
    inherit_base_categories: bool = True
    #: Names match regardless of case outside ASCII too.
    fold_non_ascii: bool = True

    #: ``closing`` adds the routes that go round a cycle and return to the element once.
    cycle_paths: Literal["loop_free", "closing"] = "loop_free"
    #: Every list of paths starts with ``null``, as for an element with no primary path.
    null_primary_path: bool = False
    #: Paths hold every route; otherwise one for each parent, by that parent's primary path.
    paths_multiply: bool = True
    #: In a list of direct children, ``Path`` goes through the listed parent and not the primary one.
    path_follows_listing: bool = False

    #: ``Links`` and ``RefElementWebIds`` hold Full WebIDs whatever ``webIdType`` says.
    full_ids_in_links: bool = False
    #: ``TemplateName``, ``BaseTemplate`` and ``DataReferencePlugIn`` are ``null`` where they would be empty.
    null_for_empty: bool = False
    #: Unused ``Paths``, ``Errors``, ``Exception``, ``Object`` and ``WebException`` are ``null``, not absent.
    null_unused_fields: bool = False
    #: ``selectedFields`` drops ``WebException``, ``Errors`` and ``Exception`` unless it names them.
    selection_hides_errors: bool = False
    #: Times always have seven fractional digits, and an open event frame ends at ``.9999999``.
    seven_digit_times: bool = False

    #: A static attribute in a stream set is served, left out, or fails the call with 409.
    static_in_streamsets: Literal["included", "omitted", "conflict"] = "included"
    #: One unknown WebID fails a whole stream set, not only its own item.
    bad_web_id_fails_call: bool = False
    #: ``max_items`` limits the number of streams times ``maxCount``.
    cap_counts_all_streams: bool = False
    #: ``boundaryType=Inside`` includes a value exactly at the end time.
    inside_includes_end: bool = True
    #: The times of a recorded read widen to the archive's steps of 1/65536 s.
    coarse_time_bounds: bool = False
    #: A stream set answers in the reverse of the order asked for.
    reverse_streamsets: bool = False

    #: Metadata stays as first served until a request sends ``Cache-Control: no-cache``.
    stale_until_no_cache: bool = False
    #: Sub-requests are answered last first, and their latencies overlap.
    parallel_batch: bool = False
    #: The status for a path or WebID that names nothing.
    not_found_status: Literal[404, 400] = 404
    #: Asking for a hidden element gives 403, and not the answer for a deleted one.
    hidden_is_forbidden: bool = False
    #: An error's body is ``{"Errors": [...]}``, ``{"Message": ...}`` or a bare JSON string.
    error_body: Literal["errors", "message", "string"] = "errors"
    #: A 429 from the rate limit carries ``Retry-After``.
    send_retry_after: bool = False
    #: Replies are compressed for a client that accepts gzip.
    gzip_replies: bool = False
    #: A 401 offers Negotiate ahead of Basic. Only Basic is accepted.
    offer_negotiate: bool = False

    def __post_init__(self) -> None:
        for field in fields(self):
            value, settings = getattr(self, field.name), _settings(field.type)
            if settings and value not in settings:
                raise ValueError(f"{field.name} must be one of {list(settings)}, not {value!r}")
            if not settings and not (isinstance(value, int | float) and value >= 0):
                raise ValueError(f"{field.name} must be a number, zero or more, not {value!r}")


def _settings(annotation: object) -> tuple[Any, ...]:
    return (False, True) if annotation is bool else get_args(annotation)


#: One behaviour for each setting of a switch that is not its default, keyed like ``id_order=sql``.
VARIANTS: dict[str, Behaviour] = {
    f"{field.name}={str(setting).lower()}": Behaviour(**{field.name: setting})
    for field in fields(Behaviour)
    for setting in _settings(field.type)
    if setting != field.default
}
