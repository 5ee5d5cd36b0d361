"""The commands and the page on untidy fleets, and the checks for a patterns repository's CI."""

import pytest
import requests
from starlette.requests import Request

from airflow_provider_patterncache import load_patterns
from airflow_provider_patterncache.simulator import Formula, Plant, Point
from airflow_provider_patterncache.web.paging import page_of
from airflow_provider_patterncache.web.rendering import render
from tests.support.patterns import pump, pumps
from tests.support.swagger import shared_data

GRID = """patterns:
  grid:
    databases: {live: Feeder Voltage Monitoring}
    root: Assets
    roles:
      transformer:
        template: [Substation Transformer]
        where: {Model: {not: x}}
        attributes:
          amps: {path: [Amps, Current], unit: mA}
          volts: Voltage Phase A In
      feeder:
        template: Feeder
        name: {same_as: transformer|Feeder}
        streams: {source: PI Point}
  violations:
    database: Feeder Voltage Monitoring
    frames: {template: Voltage Phase Unbalance}
  elsewhere:
    database: Water
    roles:
      pump: {template: Pump}
"""


@pytest.fixture
def on_grid(cli, tmp_path):
    """Runs a command on the export of a grid, with each pair of texts swapped in the definitions."""
    (tmp_path / "base.yaml").write_text(GRID)

    def run(*arguments, edits=()):
        text = GRID
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "grid.yaml").write_text(text)
        export = shared_data("af-xml/feeder-voltage-monitoring.xml")
        return cli(*arguments, "-d", tmp_path / "grid.yaml", "--from-xml", export)

    return run


def test_validate_passes_a_sound_file_and_names_what_the_export_is_not_for(on_grid, sim):
    result = on_grid("validate")
    assert (result.code, "grid__live" in result.out) == (0, True)
    assert result.err == "not checked, as the export is of database 'Feeder Voltage Monitoring': elsewhere\n"
    assert sim.stats.requests == 0


@pytest.mark.parametrize(
    "mistakes",
    [
        {
            ("Assets", "Asets"): ":4: unknown root 'Asets'",
            ("[Substation Transformer]", "[Feeder, Transfomer]"): ":7: unknown template 'Transfomer'",
            ("template: Feeder\n", "category: Nothing\n"): ":13: unknown category 'Nothing'",
            ("Unbalance", "Imbalance"): ":18: unknown template 'Voltage Phase Imbalance'",
        },
        {
            ("Model", "Modle"): ":8: unknown attribute 'Modle'",
            ("Current]", "Curent]"): ":10: unknown attribute 'Amps' or 'Curent'",
            ("A In", "A Inn"): ":11: unknown attribute 'Voltage Phase A Inn'",
            ("|Feeder", "|Feder"): ":14: unknown attribute 'Feder'",
            ("PI Point", "PI Tag"): ":15: no element of role 'feeder' has a stream",
        },
        {("{same_as: transformer|Feeder}", "FX*"): ":14: no element that could fill role 'feeder' has such a name"},
        {
            ("{template: Voltage Phase Unbalance}", "\n      attributes: {kind: Kynd}\n      where: {Sevrity: 1}"): (
                ":19: unknown attribute 'Kynd': no event frame has it"
            ),
            ("ty: 1", "ty: 1, X: {exists: no}, Maximum Current Phase A: 1"): ":20: unknown attribute 'Sevrity'",
        },
    ],
)
def test_validate_gives_each_name_that_the_export_lacks_with_its_line(on_grid, mistakes):
    result = on_grid("validate", edits=mistakes)
    assert result.code == 1
    assert [said for said in mistakes.values() if said not in result.err] == []
    assert result.err.count("grid.yaml:") == len(mistakes)


@pytest.mark.parametrize(("unit", "said"), [("MJ", ""), ("MW", "measures Energy, not Power")])
def test_validate_checks_units_against_an_export_that_has_them(cli, tmp_path, unit, said):
    role = f"{{template: MeterBasic, attributes: {{energy: {{path: Energy Usage, unit: {unit}}}}}}}"
    (tmp_path / "p.yaml").write_text(f"patterns:\n  p:\n    database: Any\n    roles:\n      meter: {role}\n")
    result = cli("validate", "-d", tmp_path, "--from-xml", shared_data("af-xml/green-power-company.xml"))
    assert (result.code, said in result.err) == (bool(said), True)


def test_diff_fails_an_edit_that_would_drop_matches(on_grid, tmp_path):
    against_base = ("diff", "grid__live", "--base", tmp_path / "base.yaml", "--fail-on")
    narrower = [("where: {Model: {not: x}}", "name: TX2*")]
    assert on_grid(*against_base, "removed", "added", "changed").code == 0
    dropped = on_grid(*against_base, "removed", edits=narrower)
    assert (dropped.code, "8 would be removed" in dropped.err) == (1, True)
    assert on_grid(*against_base, "added", edits=narrower).code == 0
    fewer_streams = on_grid(*against_base, "changed", edits=[("source: PI Point", "name: Current*")])
    assert (fewer_streams.code, "0 added, 0 removed, 14 changed" in fewer_streams.out) == (1, True)


def test_diff_takes_a_new_pattern_but_not_a_check_with_nothing_to_compare(on_grid, tmp_path):
    new = on_grid(
        "diff", "grid__new", "--base", tmp_path / "base.yaml", "--fail-on", "removed", edits=[("live", "new")]
    )
    assert (new.code, "14 added, 0 removed" in new.out) == (0, True)
    blind = on_grid("diff", "grid__live", "--fail-on", "removed")
    assert (blind.code, "--fail-on needs --base" in blind.err) == (1, True)


def test_why_knows_lists_of_templates_and_joins_on_a_name(on_grid):
    edits = [
        ("[Substation Transformer]", "[Substation Transformer, District]"),
        ("where: {Model: {not: x}}", "name: TX2*"),
    ]

    def why(element):
        return on_grid("why", "grid__live", element, edits=edits).out

    assert "is matched: as 'feeder', it is in 2 matches" in why(r"Assets\FD111")
    assert "its name is 'FD555', and no 'transformer|Feeder' in a match equals that" in why(r"Assets\FD555")
    assert "need 'Substation Transformer' or 'District' or 'Feeder'" in why("Assets")


def test_a_definition_with_databases_is_asked_for_by_one_of_them(on_grid):
    assert "'grid' has several databases, each a pattern of its own: grid__live" in on_grid("preview", "grid").err


def test_explain_gives_one_working_url_for_each_kind_of_request(cli, tmp_path):
    role = "{template: [Motor, Weather Station], streams: {}, attributes: {x: {path: [Current], unit: mA}}}"
    (tmp_path / "p.yaml").write_text(f"patterns:\n  p:\n    database: Water\n    roles:\n      a: {role}\n")
    rows = cli("explain", "p", "-d", tmp_path, "-o", "json").json
    assert {requests.get(row["url"], timeout=9).status_code for row in rows} <= {200, 207}
    assert [row["times"] for row in rows if "/attributes?" in row["url"] and row["phase"] == "write"] == [6]
    assert sum("/units?" in row["url"] for row in rows) == 1


def test_the_page_lists_and_searches_streams(hook, store, plant):
    plant.set_attribute(pump(3), "Vibration <x>", Point(unit="mm/s"))
    build = hook.build(pumps(streams={}, attributes={"rating": {"path": "Rating", "value": True}}))
    page = page_of(store, build, 0, "vibration")
    assert [match["pump"].name for _, match in page.matches] == ["Pump 0003"]
    request = Request({"type": "http", "root_path": "/patterncache", "query_string": b"", "headers": []})
    shown = {"build": build, "current": build, "is_replaced": False, "search": "", "start": 0, "size": 50}
    html = render(request, "matches.html", 200, page=page, **shown).body.decode()
    for text in ("<th>pump: rating</th>", "<th>pump: streams</th>", "<summary>2</summary>", "Vibration &lt;x&gt; mm/s"):
        assert text in html


@pytest.fixture
def starter(cli, sim, tmp_path):
    """The pattern that ``init`` writes for some templates, of which the first has the most elements."""

    def init(templates):
        sim.plant = Plant(server="AF01", database="Water")
        for place, (template, attributes) in enumerate(templates.items()):
            sim.plant.add_template(template, attributes=attributes)
            for number in range(len(templates) - place):
                sim.plant.add_element(f"{template} {number}", template=template)
        assert cli("init", tmp_path, "--database", "water").code == 0
        (written,) = load_patterns(tmp_path / "patterns").values()
        return written

    return init


@pytest.mark.parametrize(
    ("template", "attributes", "role", "aliases"),
    [
        ("Bâtiment", ["Débit", "Température extérieure"], "batiment", ["debit", "temperature_exterieure"]),
        ("锅炉", ["压力", "温度"], "guo_lu", ["ya_li", "wen_du"]),
    ],
)
def test_init_makes_readable_aliases_of_any_script(starter, template, attributes, role, aliases):
    written = starter({template: dict.fromkeys(attributes, Point())})
    assert (written.name, written.database, list(written.roles[role].attributes)) == (role, "Water", aliases)


def test_init_picks_real_streams(starter, hook):
    attributes = {"Age": 3, "Bore": Formula(inputs=("Speed",), compute=abs), "Crumb": Point(hidden=True)}
    written = starter({"Folder": {"Code": "F"}, "Pump": attributes | {"Speed": Point(around=9)}})
    assert {alias: spec.path for alias, spec in written.roles["pump"].attributes.items()} == {"speed": "Speed"}
    assert next(hook.matches(written))["pump"].attributes["speed"].plug_in == "PI Point"


def test_init_stores_the_values_of_constants_where_there_is_nothing_else(starter):
    assert starter({"Folder": {"Code": "F"}}).roles["folder"].attributes["code"].value


def test_init_on_a_file_with_no_templated_element_says_so(cli, tmp_path):
    elements = "".join(f"<AFElement><Name>{name}</Name></AFElement>" for name in "AB")
    (tmp_path / "bare.xml").write_text(f"<AF><AFDatabase><Name>Bare</Name>{elements}</AFDatabase></AF>")
    result = cli("init", tmp_path, "--from-xml", tmp_path / "bare.xml")
    assert (result.code, "login" in result.err) == (1, False)
    assert r"none of the 2 elements in \\AF01\Bare has a template" in result.err
