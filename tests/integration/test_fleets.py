"""Patterns for untidy fleets: lists of templates, fallback paths, streams, joins on a name, several databases."""

import json
from collections import Counter

import pytest

from airflow_provider_patterncache import load_patterns
from airflow_provider_patterncache.caching import building
from airflow_provider_patterncache.caching.publish import publish
from airflow_provider_patterncache.exceptions import ConfigurationError, ResolutionError, UnavailableError
from airflow_provider_patterncache.simulator import (
    VARIANTS,
    Behaviour,
    Fault,
    Formula,
    Point,
    Simulator,
    generate_plant,
    load_export,
)
from tests.support.patterns import DATABASE, HALL, names, pattern, pump, pumps
from tests.support.replies import editing_replies
from tests.support.swagger import load_spec, shared_data

BULK_VARIANTS = ["", *(name for name in VARIANTS if name.startswith(("bulk_", "omit_empty")))]


def streams(matches, role="pump"):
    return [list(match[role].streams) for match in matches]


def test_an_element_that_fits_two_of_the_templates_is_one_match(hook):
    assert len(hook.matches(pumps(template=["Booster Pump", "Pump", "Motor"]))) == 24
    assert len(hook.matches(pumps(template=["Pump", "Motor"], derived=False))) == 20
    with pytest.raises(ResolutionError, match="unknown template 'Motr'"):
        hook.matches(pumps(template=["Pump", "Motr"]))


def test_a_fallback_is_asked_for_only_where_the_first_path_is_missing(hook, sim, plant):
    for number in (1, 2):
        plant.set_attribute(pump(number), "Power", 7.0)
    plant.delete_attribute(pump(2), "Rating")
    matches = hook.matches(pumps(cache=None, attributes={"size": {"path": ["Rating", "Power"], "value": True}}))
    sim.reset_stats()
    assert [match["pump"].attributes["size"].value == 7 for match in matches] == [False, True] + [False] * 18
    asked = [path for request in sim.log for path in request.query.get("path", ()) if path.endswith("|Power")]
    assert asked == [rf"{DATABASE}\{pump(2)}|Power"]


def test_fallback_paths_are_unknown_only_if_all_of_them_are(hook):
    assert next(hook.matches(pumps(attributes={"flow": ["Flow Rate", "Flow"]})))["pump"].attributes["flow"]
    with pytest.raises(ResolutionError, match=r"unknown attribute 'Flwo' or 'Rate'.*did you mean 'Flow'"):
        hook.matches(pumps(attributes={"flow": ["Flwo", "Rate"]}))


@pytest.fixture
def untidy(sim):
    """Sixty pumps, of which the first has one attribute of every kind."""
    sim.plant = generate_plant(sites=1, pumps=60)
    extras = {
        "Flow|Raw": Point(categories=("Real-Time Data",)),
        "Head": Formula(inputs=("Flow",), compute=abs, categories=("Real-Time Data",)),
        "Working": Point(hidden=True),
        "Working|Part": Point(),
        "Unused": Point(excluded=True),
    }
    for path, definition in extras.items():
        sim.plant.set_attribute(pump(1), path, definition)
    sim.plant.delete_attribute(pump(60), "Flow")


@pytest.mark.parametrize("variant", BULK_VARIANTS)
@pytest.mark.parametrize("page_size", [7, 4000])
def test_streams_are_the_same_on_every_server(hook, sim, connect, untidy, variant, page_size):
    connect(page_size=page_size)
    sim.behaviour = VARIANTS.get(variant, Behaviour())
    assert streams(hook.matches(pumps(streams={}))) == [["Flow", "Flow|Raw", "Head"], *[["Flow"]] * 58, []]
    assert any("elementattributes" in request.path for request in sim.log)


@pytest.mark.parametrize(
    ("wanted", "paths"),
    [
        ({"name": "*a*"}, ["Flow|Raw", "Head"]),
        ({"name": {"not": "raw"}}, ["Flow", "Head"]),
        ({"source": "pi point"}, ["Flow", "Flow|Raw"]),
        ({"name": "*", "category": "real-time data", "source": "PI Point"}, ["Flow|Raw"]),
    ],
)
def test_which_streams_pass(hook, untidy, wanted, paths):
    assert streams(hook.matches(pumps(name="Pump 0001", streams=wanted))) == [paths]


@pytest.mark.parametrize(
    ("wanted", "said"),
    [({"category": "Realtime Data"}, "did you mean 'Real-Time Data'"),
     ({"source": "PIPoint"}, "did you mean 'PI Point'"),
     ({"name": "Rating"}, "browse ELEMENT --attributes")],
)  # fmt: skip
def test_streams_that_no_element_has_are_an_error(hook, untidy, wanted, said):
    with pytest.raises(ResolutionError, match=f"no element of role 'pump' has a stream.*{said}"):
        hook.matches(pumps(streams=wanted))


def test_streams_are_read_in_bulk_and_a_small_part_does_not_list_the_rest(hook, sim):
    sim.plant = generate_plant(sites=20, pumps=30)
    assert streams(hook.matches(pumps(streams={}))) == [["Flow"]] * 600
    assert sim.stats.requests + sim.stats.sub_requests < 20
    for request in sim.log:
        load_spec().check_request(request.method, request.path, request.query)
    sim.reset_stats()
    assert streams(hook.matches(pumps(streams={}, settings={"root": HALL}))) == [["Flow"]] * 30
    assert sim.stats.items < 1000


def test_a_listing_of_attributes_that_shifts_loses_no_stream(hook, sim, connect, untidy):
    connect(page_size=70, max_requests=1)

    def delete_some(request):
        if request.query.get("startIndex") == ["69"]:
            for number in range(2, 30):
                sim.plant.delete_attribute(pump(number), "Rating")

    sim.before_request = delete_some
    assert streams(hook.matches(pumps(streams={"name": "Flow"}))) == [["Flow"]] * 59 + [[]]


def test_streams_are_stored_by_slices_and_add_no_columns(hook):
    wanted, resources = pumps(streams={}, attributes={"flow": "Flow"}), hook.get_conn()
    slices = building.plan(resources, wanted, 4)
    for each in slices:
        building.write_slice(resources, each)
    build = publish(resources, slices[0]["build_id"])
    assert build.layout.stream_roles == ("pump",)
    assert build.columns == hook.matches(pumps(cache=None, attributes={"flow": "Flow"})).columns
    elements = [match["pump"] for match in hook.matches(wanted, "read")]
    assert [element.streams == {"Flow": element.attributes["flow"]} for element in elements] == [True] * 20


def test_a_handle_changes_when_it_reads_another_point(hook, plant):
    def handle():
        return next(hook.matches(pumps(cache=None, attributes={"flow": "Flow"})))["pump"].attributes["flow"]

    before = handle()
    assert before.point is not None
    assert handle() == before
    plant.set_attribute(pump(1), "Flow", Point(unit="m3/h", tag="FT-2"))
    after = handle()
    assert (after.web_id, after.point != before.point) == (before.web_id, True)
    assert after.configuration != before.configuration


@pytest.mark.parametrize("status", [403, 409, 502])
def test_a_data_archive_that_is_down_costs_only_the_points(hook, sim, connect, logs, status):
    connect(retries=0)
    sim.inject(Fault("status", status=status, path="associations=DataReference", times=None))
    wanted = pumps(attributes={"flow": "Flow"}, streams={})
    assert hook.build(wanted).matches == 20
    found = next(hook.matches(wanted))["pump"]
    assert (found.attributes["flow"].point, found.streams["Flow"].plug_in) == (None, "PI Point")
    assert logs.text.count("without the attributes' PI points") == 1


def test_a_bare_database_name_is_on_the_only_asset_server(hook):
    bare = pumps(settings={"database": "water", "root": rf"{DATABASE}\North"})
    assert list(hook.matches(bare).rows()) == list(hook.matches(pumps(settings={"root": "North"})).rows())
    for mode in ("live", "auto"):
        for typed in (pump(7), rf"{DATABASE}\{pump(7)}"):
            assert names(hook.lookup(bare, pump=typed, mode=mode)) == ["Pump 0007"]
        hook.build(bare)


def test_the_asset_server_extra_chooses_the_server_and_outdates_the_cache(hook, connect):
    bare = pumps(settings={"database": "Water"})
    connect(asset_server=r"\\af01")
    assert hook.build(bare).matches == 20
    connect(asset_server="AF02")
    with pytest.raises(ResolutionError, match="no database on an AF server 'AF02'; did you mean 'AF01'"):
        type(hook)().matches(bare)


def test_a_bare_database_name_needs_the_extra_where_there_are_two_servers(hook, sim):
    def two_servers(found):
        if [item.get("Name") for item in found.get("Items", ())] == ["AF01"]:
            return {"Items": [*found["Items"], {"Name": "AF02"}]}
        return None

    with editing_replies(two_servers), pytest.raises(ConfigurationError, match=r"'asset_server' extra.*AF01, AF02"):
        hook.matches(pumps(settings={"database": "Water"}))


def on_export(sim, name, roles):
    sim.plant = load_export(shared_data(f"af-xml/{name}.xml"))
    return pattern(roles, database=sim.plant.path.rpartition("\\")[2])


def test_boilers_and_heaters_in_one_role(hook, sim):
    role = {"template": ["Boiler", "Heater"], "attributes": {"fuel": ["Fuel Gas Flow", "Fuel"]}}
    found = [match["unit"] for match in hook.matches(on_export(sim, "nugreen-af2.10", {"unit": role}))]
    assert Counter(unit.template for unit in found) == {"Boiler": 16, "Heater": 21}
    assert all(unit.attributes["fuel"] for unit in found)


def test_every_pi_point_of_each_turbine(hook, sim):
    wanted = on_export(sim, "wind-farm", {"turbine": {"template": "Turbine", "streams": {"source": "PI Point"}}})
    found = streams(hook.matches(wanted), "turbine")
    assert (len(found), {len(paths) for paths in found}) == (40, {19})


def test_each_transformer_with_the_feeder_that_its_attribute_names(hook, sim):
    roles = {
        "transformer": {
            "template": "Substation Transformer",
            "attributes": {"named": {"path": "Feeder", "value": True}},
        },
        "feeder": {"template": "Feeder", "name": {"same_as": "transformer|Feeder"}, "one": True},
    }
    found = list(hook.matches(on_export(sim, "feeder-voltage-monitoring", roles)))
    assert [match["feeder"].name for match in found] == [m["transformer"].attributes["named"].value for m in found]
    assert len(found) == 14


THREE_PLANTS = """
patterns:
  turbines:
    databases:
      north: Wind
      south: {database: Wind, conn_id: pi_south}
      west: {database: Wind, conn_id: pi_west}
    roles:
      turbine: {template: Turbine}
    cache: {every: 6 hours}
"""


def test_one_file_serves_three_plants_while_one_is_down(hook, sim, tmp_path, monkeypatch):
    def wind(server):
        return load_export(shared_data("af-xml/wind-farm.xml"), server, "Wind")

    (tmp_path / "turbines.yaml").write_text(THREE_PLANTS)
    north, south, west = load_patterns(tmp_path).values()
    sim.plant = wind("NORTH")
    with Simulator(wind("SOUTH")) as down, Simulator(wind("WEST")) as up:
        for conn_id, url in (("PI_SOUTH", down.url), ("PI_WEST", up.url)):
            connection = {"conn_type": "piwebapi", "host": url, "extra": {"retries": 0, "proxy": "none"}}
            monkeypatch.setenv(f"AIRFLOW_CONN_{conn_id}", json.dumps(connection))
        size = hook.build(south).matches
        down.inject(Fault("status", status=502, times=None))
        with pytest.raises(UnavailableError):
            hook.build(south)
        assert hook.build(north).matches == hook.build(west).matches == size
    for each in (north, south, west):
        servers = {match["turbine"].path.split("\\")[2] for match in hook.matches(each, "read")}
        assert servers == {each.label.upper()}
