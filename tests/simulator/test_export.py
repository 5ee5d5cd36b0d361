"""Loading AF XML exports."""

from datetime import UTC, datetime

import pytest

from airflow_provider_patterncache.simulator import ExportError, Point, State, Static, load_export
from tests.support.swagger import shared_data

EXPORT = r"""<AF PISystem="PI7"><AFDatabase><Name>Works</Name>
  <AFElementTemplate><Name>Booster</Name><BaseTemplate>Pump</BaseTemplate></AFElementTemplate>
  <AFElementTemplate><Name>Pump</Name>
    <AFAttributeTemplate><Name>Flow</Name><Type>Double</Type><DefaultUOM>L/s</DefaultUOM>
      <Value type="Double">0</Value><DataReference>PI Point</DataReference>
      <AFAttributeTemplate><Name>High</Name><Type>Int32</Type><Value>9</Value></AFAttributeTemplate>
    </AFAttributeTemplate>
    <AFAttributeTemplate><Name>Speed</Name><DataReference>Formula</DataReference></AFAttributeTemplate>
  </AFElementTemplate>
  <AFEnumerationSet><Name>Mode</Name>
    <AFEnumerationValue><Name>Auto</Name><Value>3</Value></AFEnumerationValue></AFEnumerationSet>
  <AFElement><Name>Spares</Name>
    <AFElementRef ReferenceType="Weak Reference">Hall\P-1</AFElementRef></AFElement>
  <AFElement><Name>Hall</Name><AFElement><Name>P-1</Name><Template>Booster</Template>
    <AFAttribute><Name>Flow</Name></AFAttribute>
    <AFAttribute><Name>Speed</Name><DataReference /><Value>4.5</Value></AFAttribute>
    <AFAttribute><Name>Mode</Name><IsHidden>true</IsHidden>
      <Value type="AFEnumerationValue">EnumerationSets[Mode]\Auto</Value></AFAttribute>
  </AFElement></AFElement>
</AFDatabase></AF>"""


@pytest.fixture
def write(tmp_path):
    def write(text):
        path = tmp_path / "export.xml"
        path.write_text(text, encoding="utf-8-sig")
        return path

    return write


@pytest.mark.parametrize(
    ("name", "elements", "templates", "second_parents", "frames"),
    [
        ("nugreen-af2.10", 143, 13, 0, 0),
        ("green-power-company", 18, 3, 12, 0),
        ("feeder-voltage-monitoring", 32, 8, 21, 0),
        ("wind-farm", 51, 6, 0, 0),
        ("weather-flat", 50, 1, 0, 0),
        ("building-event-frames", 4, 3, 0, 194),
        ("maximo-composition", 6, 5, 0, 0),
    ],
)
def test_a_real_export_is_served_whole(api, name, elements, templates, second_parents, frames):
    api.sim.plant = load_export(shared_data(f"af-xml/{name}.xml"))
    database = f"assetdatabases/{api.web_id()}"
    found = api.items(f"{database}/elements", searchFullHierarchy=True, selectedFields="Items.WebId")
    assert len(found) == elements
    assert len(api.items(f"{database}/elementtemplates")) == templates
    assert len(api.items(f"{database}/eventframes", startTime="2000-01-01T00:00:00Z")) == frames

    def listed(route):
        replies = api.batch(*[(f"elements/{each['WebId']}/{route}", {}) for each in found])
        return [item for reply in replies.values() for item in reply["Content"]["Items"]]

    assert len(listed("elements")) + len(api.items(f"{database}/elements")) == elements + second_parents
    web_ids = [attribute["WebId"] for attribute in listed("attributes")]
    values = api.batch(("streamsets/value", {"webId": web_ids}))["0"]["Content"]["Items"]
    assert ["Value" in each for each in values] == [True] * len(web_ids)


def test_guids_in_the_file_are_kept():
    path = shared_data("af-xml/weather-flat.xml")
    text = path.read_text(encoding="utf-8-sig")
    assert all(f"<id>{element.id}</id>" in text for element in load_export(path).elements)


def test_an_element_merges_its_templates_with_what_it_overrides(write):
    pump = load_export(write(EXPORT)).element(r"Spares\P-1")
    assert pump.path == r"\\PI7\Works\Hall\P-1"
    assert {each.path: each.source for each in pump.attributes.values()} == {
        "Flow": Point("L/s", around=50),
        "Flow|High": Static(9),
        "Speed": Static(4.5),
        "Mode": Static(State("Auto", 3), hidden=True),
    }


def test_a_date_keeps_its_type_when_its_template_gives_no_value(write):
    text = """<AF>
      <AFElementTemplate><Name>Pump</Name>
        <AFAttributeTemplate><Name>Fitted</Name><Type>DateTime</Type></AFAttributeTemplate></AFElementTemplate>
      <AFElement><Name>Unset</Name><Template>Pump</Template></AFElement>
      <AFElement><Name>Set</Name><Template>Pump</Template>
        <AFAttribute><Name>Fitted</Name><Value>2020-01-01T00:00:00Z</Value></AFAttribute></AFElement>
    </AF>"""
    sources = [each.source for pump in load_export(write(text)).elements for each in pump.attributes.values()]
    assert sources == [Static(datetime(year, 1, 1, tzinfo=UTC)) for year in (1970, 2020)]


def test_a_weak_reference_does_not_keep_an_element_alive(write):
    plant = load_export(write(EXPORT))
    plant.delete("Hall")
    assert [each.name for each in plant.elements] == ["Spares"]


def test_guids_are_stable_and_names_can_be_replaced(write):
    first, second = (load_export(write(EXPORT), server="S", database="D") for _ in range(2))
    assert first.path == r"\\S\D"
    assert [each.id for each in first.elements] == [each.id for each in second.elements]
    assert load_export(write("<AF/>")).path == r"\\AF01\export"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not well-formed"),
        (EXPORT[:500], "not well-formed"),
        ("<html/>", "not <AF>"),
        ('<!DOCTYPE AF [<!ENTITY a "b">]><AF>&a;</AF>', "entities are refused"),
        ("<AF><AFElement/></AF>", "has no <Name>"),
        ("<AF>" + "<AFElement><Name>A</Name>" * 1100 + "</AFElement>" * 1100 + "</AF>", "nested too deeply"),
        (EXPORT.replace(r"Hall\P-1", r"Hall\P-7"), "no element at .*P-7"),
        (EXPORT.replace("<Template>Booster", "<Template>Fan"), "no template named 'Fan'"),
        (EXPORT.replace("<BaseTemplate>Pump", "<BaseTemplate>Booster"), "no template named 'Booster'"),
        (EXPORT.replace("4.5", "fast"), "'fast'"),
        (EXPORT.replace(r"\Auto", r"\Manual"), "Manual is not defined"),
        (EXPORT.replace("Spares", "Hall"), "already has a child"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_cause(write, text, cause):
    with pytest.raises(ExportError, match=f"export.xml: .*{cause}"):
        load_export(write(text))


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(ExportError, match="No such file"):
        load_export(tmp_path / "absent.xml")
