"""Definitions files: what they mean, and what their mistakes are told."""

import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import jsonschema
import pytest
import yaml

from airflow_provider_patterncache import Cache, Pattern, Role, load_patterns
from airflow_provider_patterncache.definitions.loading import definitions_schema
from airflow_provider_patterncache.exceptions import ConfigurationError, DefinitionError, UnknownNameError

CLEAN = r"""patterns:
  pump_weather:
    database: \\AF01\Water
    root: North
    roles:
      site:    {template: Site}
      station: {child_of: site, template: Weather Station, attributes: {temp: Temperature}}
      pump:
        under: site
        template: Pump
        where: {Manufacturer: Acme, Rating: {gte: 50}}
        attributes: {flow: Flow, limit: {path: Flow|High, value: true}}
      motor:   {child_of: pump, template: Motor, presence: optional}
    cache:
      every: 6 hours
"""


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, name="pumps.yaml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_patterns(tmp_path)

    return write_and_load


def edited(old, new):
    assert old in CLEAN
    return CLEAN.replace(old, new)


def test_yaml_and_python_give_one_definition(load):
    in_python = Pattern(
        name="pump_weather",
        database=r"\\AF01\Water",
        root="North",
        roles={
            "site": Role(template="Site"),
            "station": Role(child_of="site", template="Weather Station", attributes={"temp": "Temperature"}),
            "pump": Role(
                under="site",
                template="Pump",
                where={"Rating": {"gte": 50}, "Manufacturer": "Acme"},
                attributes={"flow": "Flow", "limit": {"path": "Flow|High", "value": True}},
            ),
            "motor": Role(child_of="pump", template="Motor", presence="optional"),
        },
        cache=Cache(every=timedelta(hours=6)),
    )
    loaded = load(CLEAN)["pump_weather"]
    assert loaded == in_python == Pattern.model_validate_json(loaded.to_json())
    assert loaded.fingerprint == in_python.fingerprint


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        b"\xfe\xff" + CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n"),
        "---\n" + CLEAN + "---\n",
        edited("root: North", "root: North\\"),
        edited("root: North", r"root: \\af01\WATER\North"),
        edited("root: North", "root: North  # the pilot region"),
        edited(r"\\AF01\Water", "\\\\AF01\\Water\\"),
        edited(r"\\AF01\Water", r'"\\\\AF01\\Water"'),
        edited("template: Pump", "template: PUMP"),
        edited("gte: 50", "gte: '50'"),
        edited("value: true", "value: Yes"),
        edited("6 hours", "6 Hours"),
        edited("6 hours", "360MIN"),
        edited("    root", "    conn_id: piwebapi_default\n    root"),
        "x-shared: &site {template: Site}\n" + edited("{template: Site}", "{<<: *site}"),
    ],
)
def test_a_file_as_people_save_it_means_the_same(load, text):
    expected, found = load(CLEAN)["pump_weather"], load(text)["pump_weather"]
    assert (found.fingerprint, found.cache) == (expected.fingerprint, expected.cache)


@pytest.mark.parametrize("typed", ["ON", "NO", "0123", "12:30", "1.10", "1e3", "2027-01-02"])
def test_values_keep_the_text_that_was_typed(load, typed):
    assert load(edited("Acme", typed))["pump_weather"].roles["pump"].where["Manufacturer"].equals == typed


@pytest.mark.parametrize(
    "typed",
    ["2027-02-01T06:00:00+01:00", "2027-02-01 05:00Z", "2027-02-01t05:00:00z", "2027-02-01 05:00 UTC",
     "2027-02-01 06:00:00 +01:00", "20270201T050000Z", "2027-02-01 06:00"],
)  # fmt: skip
def test_starts_in_the_usual_spellings(load, typed):
    cache = load(f"{CLEAN}      timezone: Europe/Berlin\n      starts: {typed}\n")["pump_weather"].cache
    assert cache.first_build_at == datetime(2027, 2, 1, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("template: Pump", "templte: Pump", 10, "unknown key 'templte'; did you mean 'template'?"),
        ("template: Pump", "template:", 10, "a value is missing"),
        ("root: North", "root:", 4, "a value is missing"),
        ("every: 6 hours", "", 14, "a value is missing"),
        ("template: Pump", "name: {not: }", 10, "a value is missing"),
        ("template: Pump", "name: {}", 10, "give a name"),
        ("Manufacturer: Acme", "'|rating': 7", 11, "already given"),
        ("template: Pump", "template: Pump*", 10, "wildcards work in 'name'"),
        ("under: site", "under: sight", 9, "unknown role 'sight'; did you mean 'site'?"),
        ("under: site", "under: motor", 9, "move 'motor' up"),
        ("under: site", "under: site\n        above: site", 10, "one relation"),
        ("{template: Site}", "{template: Site, presence: optional}", 7, "needs 'presence: optional' too"),
        ("{template: Site}", "{template: Site, presence: absent}", 7, "'site' is absent"),
        ("presence: optional", "presence: optinal", 13, "did you mean 'optional'?"),
        ("      motor: ", "      key: ", 13, "'key' is taken"),
        ("      motor: ", "      Big Motor: ", 13, "try 'big_motor'"),
        ("      motor: ", "      pump: ", 13, "already given on line 8"),
        ("temp: Temp", "path: Temp", 7, "'path' is taken"),
        ("temp: Temp", "a__b: Temp", 7, "single underscores"),
        ("gte: 50", "min: 50", 11, "unknown key 'min'"),
        ("{gte: 50}", "{}", 11, "the condition is empty"),
        ("{gte: 50}", "{same_as: site}", 11, "a role and an attribute"),
        ("Acme", "null", 11, "quote it"),
        ("Acme", "!Acme ", 11, "{not: ...}"),
        ("6 hours", "6", 15, "needs a unit"),
        ("6 hours", "1M", 15, "minutes or months"),
        ("6 hours", "0 s", 15, "longer than zero"),
        ("every: 6 hours", "cron: 0 3 30 2 *", 15, "ever fires"),
        ("every: 6 hours", "chunk_size: 10", 14, "needs 'every' or 'cron'"),
        ("6 hours", "6 hours\n      mode: backfill", 15, "no meaning"),
        ("6 hours", "6 hours\n      starts: 01/02/2027", 16, "year first"),
        ("6 hours", "6 hours\n      timezone: Europe/Berln", 16, "did you mean 'Europe/Berlin'?"),
        ("6 hours", "6 hours\n      max_removed: 0.5", 16, "like 50%"),
        ("6 hours", "6 hours\n      chunk_size: 1,000", 16, "whole number"),
        ("root: North", "root: Unit #2", 4, "'#2' is read as a comment"),
        ("root: North", r'root: "North\Pumps"', 4, "use single quotes"),
        ("root: North", r"root: \\AF01\Power\North", 4, "not in the pattern's database"),
        ("root: North", "root: Elements[@Name=x]", 4, "no AF name can"),
        ("root: North", "key: [pum]", 4, "did you mean 'pump'?"),
        (r"\\AF01\Water", r"AF01\Water", 3, "is not a database; write it like"),
        ("    database: \\\\AF01\\Water\n", "", 2, "'database' is missing"),
    ],
)
def test_a_mistake_gives_file_line_cause_and_suggestion(load, tmp_path, old, new, line, said):
    with pytest.raises(DefinitionError) as raised:
        load(edited(old, new))["pump_weather"]
    assert f"{tmp_path / 'pumps.yaml'}:{line}: " in str(raised.value)
    assert said in str(raised.value)


BOMB = "a0: &a0 [x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("", 1, "the file is empty"),
        ("# nothing yet\n", 1, "the file is empty"),
        ("- a\n", 1, "expected 'patterns:'"),
        ("pattern: {}\n", 1, "go under 'patterns:'"),
        (edited("    root", "\troot"), 4, "spaces, not tabs"),
        (edited(r"\\AF01\Water", r'"\\AF01\Water"'), 3, "use single quotes"),
        (edited("template: Pump", "name: *01"), 10, "single quotes"),
        (edited("template: Pump", "name: *"), 10, "single quotes"),
        (edited("North", "Nörth").encode("cp1252"), 4, "save the file as UTF-8"),
        (edited("database: ", "database:\xa0"), 4, "no-break space"),
        (f"```yaml\n{CLEAN}```\n", 1, "remove the ``` lines"),
        (CLEAN + "---\n" + CLEAN, 17, "second '---' document"),
        ("patterns: " + "[" * 100_000, 1, "nest"),
        ("patterns: " + "[" * 30 + "]" * 30, 1, "nested more than"),
        (BOMB, 6, "expands to more than"),
        ("#" * 2_000_001, 1, "larger than"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_read_says_why(load, text, line, said):
    patterns = load(text)
    assert not patterns
    assert re.search(f"pumps.yaml:{line}: .*{re.escape(said)}", str(patterns.errors["pumps.yaml"]))


def test_a_bad_definition_leaves_the_others_whole(load):
    load("patterns: [", "broken.yml")
    patterns = load(CLEAN + edited("template: Pump", "templte: Pump").replace("pump_weather", "bad")[10:])
    assert list(patterns) == ["pump_weather"]
    assert set(patterns.errors) == {"bad", "broken.yml"}
    with pytest.raises(UnknownNameError, match="may be in a file with mistakes"):
        patterns["other"]


def test_a_name_defined_twice_names_both_files_and_loads_neither(load):
    load(CLEAN, "a.yaml")
    with pytest.raises(DefinitionError, match=r"b\.YML:2: .* already defined at .*a\.yaml:2"):
        load(CLEAN, "b.YML")["pump_weather"]


def test_hidden_copies_are_passed_over(load):
    load(CLEAN)
    assert list(load(CLEAN, ".#pumps.yaml")) == ["pump_weather"]


def test_a_missing_or_empty_folder_is_an_error(tmp_path):
    with pytest.raises(ConfigurationError, match="no such file"):
        load_patterns(tmp_path / "nowhere")
    with pytest.raises(ConfigurationError, match=r"no \.yaml"):
        load_patterns(tmp_path)


def test_event_frames_cannot_be_cached(load):
    text = "patterns:\n  runs:\n    database: \\\\A\\B\n    frames: {template: Run}\n    cache: {every: 1h}\n"
    with pytest.raises(DefinitionError, match=r":5: event frames are never cached: they open and close"):
        load(text)["runs"]


def test_the_schema_takes_the_examples_and_refuses_a_misspelling():
    schema = json.loads(json.dumps(definitions_schema()))
    jsonschema.validate(yaml.safe_load(CLEAN), schema)
    jsonschema.validate(yaml.safe_load(Path("dags/patterns/water.yaml").read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(edited("template: Pump", "templte: Pump")), schema)


LOAD = "    loads:\n      raw: {every: 5 min, start: 1 day, to: {table: raw, conn_id: warehouse}}\n"


def test_a_load_survives_json_and_outdates_no_cache(load):
    before, after = load(CLEAN)["pump_weather"], load(CLEAN + LOAD)["pump_weather"]
    assert after.loads["raw"].to.table == "raw"
    assert Pattern.model_validate_json(after.to_json()) == after
    assert after.fingerprint == before.fingerprint


@pytest.mark.parametrize(
    ("head", "said"),
    [
        (CLEAN, ":17: unknown role 'pmp'; did you mean 'pump'"),
        ("patterns:\n  pump_weather:\n    database: Water\n    frames:\n", ":6: a load of event frames has a row"),
    ],
)
def test_a_load_that_does_not_fit_its_pattern_is_a_mistake(load, head, said):
    with pytest.raises(DefinitionError, match=said):
        load(head + LOAD.replace("every:", "frames: runs, referencing: pmp, every:"))["pump_weather"]


FLEET = r"""patterns:
  units:
    databases:
      north: \\AF01\North
      south: {database: South, conn_id: pi_south}
    conn_id: pi_main
    roles:
      unit:
        template: [Boiler, Heater]
        attributes: {flow: {path: [Flow, Flow Rate], unit: MW}}
        streams: {name: '*', category: Real-Time Data, source: PI Point}
      feeder: {name: {same_as: unit|Feeder}}
  trips:
    databases: {north: North}
    frames: {template: Trip}
"""


def test_each_of_the_databases_is_a_pattern_of_its_own(load):
    patterns = load(FLEET)
    assert [(name, each.family, each.label, each.database, each.conn_id) for name, each in patterns.items()] == [
        ("units__north", "units", "north", r"\\AF01\North", "pi_main"),
        ("units__south", "units", "south", "South", "pi_south"),
        ("trips__north", "trips", "north", "North", "piwebapi_default"),
    ]
    for each in patterns.values():
        assert type(each).model_validate_json(each.to_json()) == each
    plain = load(CLEAN)["pump_weather"]
    assert (plain.family, plain.label) == (None, None)


def test_a_name_is_taken_even_if_it_stands_for_several_databases(load):
    load(CLEAN.replace("pump_weather", "units"), "a.yaml")
    with pytest.raises(DefinitionError, match=r"b\.yaml:2: 'units' is already defined at .*a\.yaml:2"):
        load(FLEET, "b.yaml")["units__south"]


def test_the_schema_takes_every_key_of_a_fleet():
    jsonschema.validate(yaml.safe_load(FLEET), definitions_schema())
    for wrong in ("database: X", "label: x"):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(yaml.safe_load(FLEET.replace("conn_id: pi_main", wrong)), definitions_schema())


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("conn_id: pi_main", "database: Water", 6, "'database' or 'databases', not both"),
        ("conn_id: pi_main", "label: x", 6, "gets its 'label' from 'databases'"),
        ("south:", "Far South:", 5, "try 'far_south'"),
        ("conn_id: pi_south", "conn: pi_south", 5, "did you mean 'conn_id'?"),
        ("conn_id: pi_south", "conn_id: ", 5, "a value is missing"),
        (r"\\AF01\North", r"AF01\North", 4, "is not a database"),
        ("[Boiler, Heater]", "[]", 9, "at least one entry"),
        ("[Boiler, Heater]", "[Boiler, Heat*]", 9, "wildcards work in 'name'"),
        ("[Flow, Flow Rate]", "[]", 10, "at least one entry"),
        ("source:", "sorce:", 11, "did you mean 'source'?"),
        ("unit|Feeder", "unti|Feeder", 12, "did you mean 'unit'?"),
        ("unit|Feeder", "unit", 12, "a role and an attribute"),
        ("{name: {same", "{presence: absent, streams: {}, name: {same", 12, "remove 'streams'"),
        ("  trips:", "  units__north:\n    database: X\n    frames:\n  trips:", 13, "already defined"),
    ],
)
def test_a_mistake_in_a_fleet_gives_file_line_and_cause(load, old, new, line, said):
    assert old in FLEET
    patterns = load(FLEET.replace(old, new))
    with pytest.raises(DefinitionError, match=f"pumps.yaml:{line}: .*{re.escape(said)}"):
        patterns["units__north"]
    assert "trips__north" in patterns


@pytest.mark.parametrize(
    ("old", "new", "outdates", "selects"),
    [
        ("6 hours", "1 day", False, False),
        ("    root", "    description: Pumps\n    root", False, False),
        ("flow: Flow, ", "", True, False),
        ("    root", "    key: [pump]\n    root", True, False),
        ("gte: 50", "gte: 60", True, True),
        ("root: North", "root: South", True, True),
        ("[Boiler, Heater]", "[heater, Boiler, Heater]", False, False),
        ("[Boiler, Heater]", "Boiler", True, True),
        ("[Flow, Flow Rate]", "[Flow Rate, Flow]", True, False),
        ("unit: MW", "unit: mW", True, False),
        ("PI Point", "Formula", True, False),
    ],
)
def test_which_edits_outdate_a_cache_and_which_change_its_elements(load, old, new, outdates, selects):
    text, name = (CLEAN, "pump_weather") if old in CLEAN else (FLEET, "units__north")
    assert old in text
    before, after = load(text)[name], load(text.replace(old, new))[name]
    assert (before.fingerprint != after.fingerprint, before.selection != after.selection) == (outdates, selects)


def test_fingerprints_are_golden(load):
    """A changed one would outdate every stored cache."""
    joined = edited("Rating: {gte: 50}", "Rating: {gte: 50, same_as: site|Tariff}").replace(
        "Motor,", "Motor, name: M*,"
    )
    found = [load(text)["pump_weather"] for text in (CLEAN, joined)]
    assert [(each.fingerprint, each.selection) for each in found] == [
        ("f0219e4474f79355", "f49c7dc81d3855aa"),
        ("4cf7438bab3bc1a4", "3bf724d807605dd6"),
    ]
    assert load(edited("template: Pump", "template: [Pump]"))["pump_weather"] == found[0]


def test_an_anchor_may_be_defined_again_and_own_keys_win_a_merge(load):
    anchors = "x-a: &site {template: Old}\nx-b: &site {template: Site, name: N*}\nx-c: &more {name: S*, one: true}\n"
    site = load(anchors + edited("{template: Site}", "{one: false, <<: [*site, *more]}"))["pump_weather"].roles["site"]
    assert site == Role(template="Site", name="N*")
