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
    #: Seconds slept for each archive event that a read or a summary looks at.
    scan_latency: float = 0.0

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
    #: A request that would look at more archive events times out; 0 is no limit.
    archive_max_values: int = 0
    #: A gateway answers a longer query string with 404, except inside a batch; 0 is no limit.
    max_query_bytes: int = 0
    #: A gateway answers every POST with 403.
    refuse_post: bool = False
    #: One kind of bulk call silently gives a wrong answer, while the plain route to the same data stays right.
    lie: Literal["none", "search_drops_elements", "stream_set_drops_values", "summary_is_off"] = "none"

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
    #: ``max_items`` limits the number of streams times ``maxCount``, or times the number of samples or intervals.
    cap_counts_all_streams: bool = False
    #: ``boundaryType=Inside`` includes a value exactly at the end time.
    inside_includes_end: bool = True
    #: The times of a recorded read widen to the archive's steps of 1/65536 s.
    coarse_time_bounds: bool = False
    #: A stream set answers in the reverse of the order asked for.
    reverse_streamsets: bool = False
    #: Each stream of ``streamsets/end`` holds a list of ``Items``, as the Swagger file says, or one ``Value``.
    end_shape: Literal["items", "value"] = "items"
    #: ``boundaryType=Outside`` adds nothing beyond a bound that has a value exactly on it.
    outside_stops_on_bound: bool = False
    #: ``boundaryType=Outside`` gives ``No Data`` at a bound that has no value on or beyond it.
    outside_pads_no_data: bool = False
    #: A static attribute's recorded value is stamped 1970, or with the range's start.
    static_timestamp: Literal["epoch", "start"] = "epoch"
    #: A recorded read includes the stream's newest value.
    recorded_includes_snapshot: bool = True
    #: Going over ``archive_max_values`` fails the call with this status, or only the streams that do not fit.
    archive_timeout: Literal[500, 502, "item"] = 500
    #: With ``selectedFields``, an empty ``Items`` is left out.
    omit_empty_items: bool = False

    #: After the snapshot, the last value is held or there is no data.
    after_snapshot: Literal["held", "no_data"] = "held"
    #: How far past the present a value is held.
    future_cutoff: Literal["now", "ten_minutes", "never"] = "now"
    #: An interpolated read whose end is not on the grid has no value there, or one more.
    off_grid_end: Literal["omitted", "appended"] = "omitted"
    #: A summary interval that the range's end cuts short is left out, ends there, or runs its full length.
    partial_interval: Literal["dropped", "shortened", "overrun"] = "dropped"
    #: ``max_items`` limits the number of intervals times the number of summary types.
    cap_counts_summary_types: bool = False
    #: An event-weighted Count includes bad events.
    count_includes_bad: bool = False
    #: Event-weighted summaries leave out the stream's newest value.
    summaries_skip_snapshot: bool = False
    #: With no good data, Count is zero and the rest have ``Errors``; or all have ``Errors``; or a system state.
    empty_interval: Literal["zero", "errors", "state"] = "zero"
    #: The ``EventWeightedExclude...`` options apply when there is only one interval.
    exclude_in_one_interval: bool = True
    #: Summaries come type by type, or interval by interval.
    summary_order: Literal["by_type", "by_time"] = "by_type"
    #: Digital and text streams support PercentGood as well as Count.
    percent_good_non_numeric: bool = False
    #: Data references other than PI points support summaries.
    formula_summaries: bool = True
    #: An unsupported summary is a value with ``Errors``, or fails the call with 409.
    unsupported_summary: Literal["item", "conflict"] = "item"

    #: A unit that is defined by a formula reports factors of one, or of zero.
    formula_unit_factor: Literal["one", "zero"] = "one"
    #: ``elementattributes`` and ``eventframeattributes`` list hidden attributes.
    bulk_lists_hidden: bool = False
    #: They list excluded attributes.
    bulk_lists_excluded: bool = False
    #: They list child attributes.
    bulk_lists_children: bool = True
    #: Their ``startIndex`` and ``maxCount`` count attributes, or the elements or frames that own them.
    bulk_paging: Literal["attributes", "owners"] = "attributes"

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


# Not doubts about PI Web API, so no client is expected to work unchanged under them.
_NOT_SWITCHES = {"refuse_post", "lie"}

#: One behaviour for each setting of a switch that is not its default, keyed like ``id_order=sql``.
VARIANTS: dict[str, Behaviour] = {
    f"{field.name}={str(setting).lower()}": Behaviour(**{field.name: setting})
    for field in fields(Behaviour)
    for setting in _settings(field.type)
    if setting != field.default and field.name not in _NOT_SWITCHES
}
