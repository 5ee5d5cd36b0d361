"""Each switch changes what a client sees. A switch with no probe here fails."""

from dataclasses import replace

import pytest

from airflow_provider_patterncache.simulator import VARIANTS, Behaviour, Fault, Formula, State
from tests.simulator.support import DB, P1, P2, P3, at, plain

MOTOR = P1 + r"\Motor"
PROBES = {}


def probe(by_default, by_variant):
    def register(observe):
        for name, expected in by_variant.items():
            PROBES[name] = (observe, by_default, expected)
        return observe

    return register


def paths_of(api, path):
    return [each and each.removeprefix(DB + "\\") for each in api.items(f"elements/{api.web_id(path)}/paths")]


def frames(api, **query):
    return api.items(f"assetdatabases/{api.web_id()}/eventframes", startTime=at(0), **query)


def flows(api):
    return [api.web_id(f"{pump}|Flow") for pump in (P1, P2)]


def values_between(api, start, end):
    found = api.items(f"streams/{flows(api)[0]}/recorded", startTime=start, endTime=end)
    return [each["Value"] for each in found]


@probe(1, {"shuffle_name_ties=true": 2})
def orders_of_two_namesakes(api):
    pages = api.batch(*[(api.below(), {"searchFullHierarchy": True, "nameFilter": "P-1"})] * 40)
    return len({page["Content"]["Items"][0]["Id"] for page in pages.values()})


@probe(["A", "B"], {"id_order=sql": ["B", "A"]})
def order_by_id(api):
    api.sim.plant.add_element("A", id="00000000-0000-0000-0000-ffffffffffff")
    api.sim.plant.add_element("B", id="ffffffff-0000-0000-0000-000000000000")
    return api.names(api.below(), sortField="ID", nameFilter="?")


@probe("own", {"paging_links=absent": None, "paging_links=unreachable": "other"})
def next_link(api):
    link = api.json(api.below(), maxCount=1)["Links"].get("Next")
    return link and ("own" if link.startswith(api.sim.url) else "other")


@probe(1, {"repeat_elements=true": 2})
def times_a_shared_pump_is_found(api):
    return api.search().count(P1)


@probe([P3], {"root_in_results=true": [P3, "South"]})
def search_below_south(api):
    return api.search("South")


@probe([MOTOR, P1], {"search_follows_weak=false": []})
def search_below_maintenance(api):
    return api.search("Maintenance")


@probe(400, {"unknown_template=empty": []})
def search_for_an_unknown_template(api):
    reply = api.get(api.below(), templateName="Missing")
    return reply.json().get("Items", reply.status_code)


@probe([P1, P3, P2], {"inherit_base_categories=false": [P1, P3]})
def search_for_a_base_templates_category(api):
    return api.search(categoryName="Rotating")


@probe((200, 200, ["École"]), {"fold_non_ascii=false": (200, 404, [])})
def accented_name_in_another_case(api):
    api.sim.plant.add_element("École")
    statuses = (api.get("elements", path=f"{DB}\\{name}").status_code for name in ("ÉCOLE", "école"))
    return *statuses, api.search(nameFilter="é*")


@probe(["South"], {"cycle_paths=closing": ["South", P3 + r"\South"]})
def paths_in_a_cycle(api):
    api.sim.plant.add_reference(P3, "South")
    assert api.search("South") == [P3]
    return paths_of(api, "South")


@probe(
    [MOTOR, r"Maintenance\P-1\Motor"],
    {"null_primary_path=true": [None, MOTOR, r"Maintenance\P-1\Motor"], "paths_multiply=false": [MOTOR]},
)
def paths_below_a_shared_pump(api):
    return paths_of(api, MOTOR)


@probe(f"{DB}\\{P1}", {"path_follows_listing=true": DB + r"\Maintenance\P-1"})
def path_under_a_second_parent(api):
    return api.items(api.below("Maintenance"))[0]["Path"]


@probe("III", {"full_ids_in_links=true": "IFF"})
def forms_of_web_ids(api):
    frame = frames(api, webIdType="IDOnly")[0]
    return frame["WebId"][0] + frame["RefElementWebIds"][0][0] + frame["Links"]["Self"].split("/")[-1][0]


@probe("", {"null_for_empty=true": None})
def template_name_without_a_template(api):
    return api.items(api.below())[0]["TemplateName"]


@probe(set(), {"null_unused_fields=true": {"Paths", "Errors", "WebException"}})
def null_fields(api):
    return {name for name, value in api.items(api.below())[0].items() if value is None}


@probe((True, True, True), {"selection_hides_errors=true": (False, False, True)})
def errors_shown(api):
    route = api.below()
    api.sim.inject(Fault("web_exception", path="/elements", times=None))
    return (
        "Exception" in api.items("elements/multiple", webId="x", selectedFields="Items.Identifier")[0],
        "WebException" in api.json(route, selectedFields="Items.Id"),
        "WebException" in api.json(route, selectedFields="Items.Id;WebException"),
    )


@probe(
    (at(30), "9999-12-31T23:59:59Z"),
    {"seven_digit_times=true": (at(30, "00.0000000"), "9999-12-31T23:59:59.9999999Z")},
)
def times_of_an_open_frame(api):
    frame = frames(api)[1]
    return frame["StartTime"], frame["EndTime"]


@probe(2, {"static_in_streamsets=omitted": 1, "static_in_streamsets=conflict": 409})
def set_with_a_static_attribute(api):
    reply = api.get("streamsets/value", webId=[flows(api)[0], api.web_id(P1 + "|Rating")])
    return len(reply.json()["Items"]) if reply.ok else reply.status_code


@probe([None, 404], {"bad_web_id_fails_call=true": 404})
def set_with_a_deleted_attribute(api):
    web_ids = flows(api)
    api.sim.plant.delete(P2)
    reply = api.get("streamsets/recorded", webId=web_ids)
    if not reply.ok:
        return reply.status_code
    return [item.get("WebException", {}).get("StatusCode") for item in reply.json()["Items"]]


@probe(200, {"cap_counts_all_streams=true": 400})
def two_streams_of_100_000(api):
    return api.get("streamsets/recorded", webId=flows(api), maxCount=100_000).status_code


@probe([1, 2], {"inside_includes_end=false": [1]})
def read_ending_on_a_value(api):
    return values_between(api, at(1), at(2))


@probe([], {"coarse_time_bounds=true": [1]})
def read_starting_a_microsecond_after_a_value(api):
    return values_between(api, at(1, "00.000001"), at(1, "30"))


@probe([0, 1], {"reverse_streamsets=true": [1, 0]})
def order_of_a_set(api):
    web_ids = flows(api)
    return [web_ids.index(each["WebId"]) for each in api.items("streamsets/value", webId=web_ids, webIdType="IDOnly")]


@probe(([], 9, []), {"stale_until_no_cache=true": ([P3], 9, [])})
def view_after_a_change(api):
    flow = flows(api)[0]
    api.sim.plant.delete(P3)
    api.sim.plant.record(P1, "Flow", at(9), 9)
    before, value = api.search("South"), api.items("streamsets/value", webId=flow)[0]["Value"]["Value"]
    api.session.get(api.sim.url, headers={"Cache-Control": "no-cache"})
    return before, value, api.search("South")


@probe(["0", "1"], {"parallel_batch=true": ["1", "0"]})
def order_of_a_batch(api):
    return list(api.batch(("", {}), ("", {})))


@probe(404, {"not_found_status=400": 400, "hidden_is_forbidden=true": 403})
def status_of_a_hidden_element(api):
    api.sim.plant.hide(P1)
    return api.get("elements", path=f"{DB}\\{P1}").status_code


@probe(["Errors"], {"error_body=message": ["Message"], "error_body=string": "text"})
def shape_of_an_error(api):
    body = api.get("elements").json()
    return "text" if isinstance(body, str) else list(body)


@probe(None, {"send_retry_after=true": "60"})
def retry_after(api):
    api.behave(rate_limit=1, rate_window=60, send_retry_after=api.sim.behaviour.send_retry_after)
    api.get("")
    return api.get("").headers.get("Retry-After")


@probe(None, {"gzip_replies=true": "gzip"})
def content_encoding(api):
    reply = api.get("assetservers")
    assert reply.json()["Items"]
    return reply.headers.get("Content-Encoding")


@probe("Basic", {"offer_negotiate=true": "Negotiate,"})
def first_scheme_offered(api):
    api.sim.login = ("user", "secret")
    return api.get("").headers["WWW-Authenticate"].split()[0]


@probe((True, False), {"end_shape=value": (False, True)})
def fields_of_an_end(api):
    [stream] = api.items("streamsets/end", webId=flows(api)[0])
    return "Items" in stream, "Value" in stream


@probe([0, 1, 2, 3], {"outside_stops_on_bound=true": [1, 2, 3]})
def outside_from_a_value(api):
    return api.values("recorded", startTime=at(1), endTime=at(2, "30"), boundaryType="Outside")


@probe([(at(4), True)], {"outside_pads_no_data=true": [(at(4), True), (at(9), False)]})
def outside_after_the_last_value(api):
    found = api.stream("recorded", startTime=at(8), endTime=at(9), boundaryType="Outside")
    return [(each["Timestamp"], each["Good"]) for each in found]


@probe("1970-01-01T00:00:00Z", {"static_timestamp=start": at(1)})
def time_of_a_static_value(api):
    return api.stream("recorded", P1 + "|Rating", startTime=at(1))[0]["Timestamp"]


@probe(([3, 4], [4, 3], [4]), {"recorded_includes_snapshot=false": ([3], [3], [4])})
def reads_of_the_snapshot(api):
    return values_between(api, at(3), at(9)), values_between(api, at(9), at(3)), api.values("end")


@probe(500, {"archive_timeout=502": 502, "archive_timeout=item": [500, None]})
def too_many_values(api):
    api.sim.behaviour = replace(api.sim.behaviour, archive_max_values=4)
    reply = api.get("streamsets/recorded", webId=flows(api), startTime=at(0))
    if not reply.ok:
        return reply.status_code
    return [item.get("WebException", {}).get("StatusCode") for item in reply.json()["Items"]]


@probe(({"Items": []}, [{"Items": []}], []), {"omit_empty_items=true": ({}, [{}], [])})
def empty_lists(api):
    return (
        api.json(api.below(MOTOR), selectedFields="Items.Id"),
        api.items("streamsets/recorded", webId=flows(api)[1], selectedFields="Items.Items.Value"),
        api.items(api.below(MOTOR)),
    )


@probe([600], {"after_snapshot=no_data": [240], "future_cutoff=ten_minutes": [1200], "future_cutoff=never": [1800]})
def seconds_of_good_data(api):
    api.set_clock(at(10))
    return api.summaries("Count", at(0), at(30))


@probe([1], {"partial_interval=shortened": [1, 2.5], "partial_interval=overrun": [1, 3]})
def averages_of_an_interval_and_a_half(api):
    return api.summaries("Average", at(0), at(3), summaryDuration="2m")


@probe(200, {"cap_counts_summary_types=true": 400})
def two_summaries_of_three_intervals(api):
    api.sim.behaviour = replace(api.sim.behaviour, max_items=5)
    query = {"summaryType": ["Count", "Total"], "summaryDuration": "8h", "startTime": "*-1d"}
    return api.get("streamsets/summary", webId=flows(api), **query).status_code


@probe(
    [3, 9],
    {
        "count_includes_bad=true": [4, 9],
        "summaries_skip_snapshot=true": [2, 5],
        "exclude_in_one_interval=false": [4, 10],
    },
)
def fingerprint(api):
    api.sim.plant.record(P1, "Flow", at(2, "30"), 99, good=False)
    return api.summaries(["Count", "Total"], at(1), at(9), calculationBasis="EventWeightedExcludeEarliestEvent")


@probe([0, "error"], {"empty_interval=errors": ["error"] * 2, "empty_interval=state": ["Calc Failed"] * 2})
def fingerprint_of_nothing(api):
    return api.summaries(["Count", "Total"], at(8), at(9), calculationBasis="EventWeighted")


@probe([0, 2, 1, 3], {"summary_order=by_time": [0, 1, 2, 3]})
def order_of_summaries(api):
    return api.summaries(["Minimum", "Maximum"], at(0), at(4), summaryDuration="2m", calculationBasis="EventWeighted")


@probe(["error"], {"percent_good_non_numeric=true": [100], "unsupported_summary=conflict": 409})
def percent_good_of_a_digital_stream(api):
    api.sim.plant.record(P2, "Flow", at(0), State("On", 1))
    reply = api.get("streamsets/summary", webId=flows(api)[1], summaryType="PercentGood")
    return [plain(each["Value"]) for each in reply.json()["Items"][0]["Items"]] if reply.ok else reply.status_code


@probe([4], {"formula_summaries=false": ["error"]})
def average_of_a_formula(api):
    api.sim.plant.set_attribute(P1, "Twice", Formula(("Flow",), lambda flow: 2 * flow))
    return api.summaries("Average", at(0), at(4), P1 + "|Twice")


@probe([0, 2], {"off_grid_end=appended": [0, 2, 3]})
def samples_of_an_interval_and_a_half(api):
    return api.values("interpolated", startTime=at(0), endTime=at(3), interval="2m")


@probe((1, 1), {"formula_unit_factor=zero": (0, 0)})
def factors_of_a_formula_unit(api):
    unit = api.json("units", path=r"\\AF01\UOMDatabase\dBm")
    return unit["Factor"], unit["ReferenceFactor"]


def bulk_attributes(api, **query):
    return api.names(f"assetdatabases/{api.web_id()}/elementattributes", searchFullHierarchy=True, **query)


@probe(
    {"High"},
    {
        "bulk_lists_hidden=true": {"High", "Secret"},
        "bulk_lists_excluded=true": {"High", "Unused"},
        "bulk_lists_children=false": set(),
    },
)
def unusual_attributes_in_bulk(api):
    return set(bulk_attributes(api)) & {"High", "Secret", "Unused"}


@probe(["Flow"], {"bulk_paging=owners": ["Flow", "High", "Rating", "Status"]})
def bulk_page_of_one(api):
    return bulk_attributes(api, maxCount=1)


def test_a_search_can_lie_while_a_walk_stays_right(api):
    api.behave(lie="search_drops_elements")
    assert api.search(templateName="Pump") == [P1, P3]
    assert api.names(api.below("North")) == ["P-1", "P-2"]


def test_a_stream_set_can_lie_while_a_stream_stays_right(api):
    api.behave(lie="stream_set_drops_values")
    assert (api.values("recorded", startTime=at(0)), values_between(api, at(0), at(9))) == ([0, 2, 3], [0, 1, 2, 3, 4])
    api.behave(lie="summary_is_off")
    [alone] = api.items(f"streams/{flows(api)[0]}/summary", summaryType="Average", startTime=at(0), endTime=at(4))
    assert (api.summaries("Average", at(0), at(4)), alone["Value"]["Value"]) == ([3], 2)


def test_lies_and_refusing_post_are_not_variants():
    assert not any(each.refuse_post or each.lie != "none" for each in VARIANTS.values())


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_changes_what_a_client_sees(api, name):
    observe, _, expected = PROBES[name]
    api.sim.behaviour = VARIANTS[name]
    assert observe(api) == expected


@pytest.mark.parametrize("name", PROBES)
def test_the_default_differs_from_the_variant(api, name):
    observe, by_default, expected = PROBES[name]
    assert observe(api) == by_default != expected


@pytest.mark.parametrize("setting", [{"id_order": "binary"}, {"gzip_replies": "yes"}, {"item_latency": -1}])
def test_a_wrong_setting_is_refused_by_name(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        Behaviour(**setting)
