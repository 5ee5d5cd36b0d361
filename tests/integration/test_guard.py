"""The removal guard, and the ways round it that must not work."""

import re

import pytest
from airflow.sdk.exceptions import AirflowFailException

from airflow_provider_patterncache.caching.differences import taken_away
from airflow_provider_patterncache.exceptions import Cause, RemovalGuardError
from airflow_provider_patterncache.simulator import State, generate_plant
from airflow_provider_patterncache.store import purge
from airflow_provider_patterncache.store.records import Outcome
from airflow_provider_patterncache.web.held_back import by_place
from tests.support.patterns import CACHED, DATABASE, pattern, pump, pump_weather, pumps
from tests.support.runs import dag_run


@pytest.fixture
def leave(sim):
    """Serves 200 pumps, 20 at each of ten sites. ``leave(n)`` hides all but the first n."""
    sim.plant = plant = generate_plant(10, 20)
    visible = [element for element in plant.elements if element.name.startswith("Pump 0")]

    def hide_the_rest(count):
        while len(visible) > count:
            plant.hide(visible.pop())

    return hide_the_rest


def held_back(build, *arguments, **settings):
    """The id of the build that the guard refuses."""
    with pytest.raises((RemovalGuardError, AirflowFailException), match="was not published") as refusal:
        build(*arguments, **settings)
    return re.search(r"--accept-build (\S+)", str(refusal.value))[1]


def test_lost_visibility_is_held_back_until_accepted(both_stores, hook, sim, store):
    sim.plant = plant = generate_plant(1, 1000)
    wanted = pumps({"every": "1h"})
    good = hook.build(wanted)
    for number in range(41, 1001):
        plant.hide(pump(number))
    with pytest.raises(RemovalGuardError, match=r"(?s)remove 960 of 1,000.*--accept-build.*Pump 0041.*950 more"):
        hook.build(wanted)
    assert (hook.matches(wanted).build.id, len(list(hook.matches(wanted)))) == (good.id, 1000)
    latest = store.builds.history("pumps")[0]
    assert (latest.outcome, latest.cause) == (Outcome.HELD_BACK, Cause.VISIBILITY_LOST)
    assert hook.build(wanted, accept_removals=True).matches == 40


@pytest.mark.parametrize(
    ("hidden", "max_removed", "held"),
    [(5, "50%", False), (6, "50%", True), (2, "0%", False), (3, "0%", True), (9, "100%", False)],
)
def test_the_guards_threshold(hook, plant, hidden, max_removed, held):
    wanted = pumps({**CACHED, "max_removed": max_removed}, {"root": "North"})
    hook.build(wanted)
    for number in range(hidden):
        plant.hide(pump(number + 1))
    if held:
        with pytest.raises(RemovalGuardError):
            hook.build(wanted)
    else:
        assert hook.build(wanted).report.removed == hidden


@pytest.mark.parametrize(
    ("lose", "said"),
    [
        (lambda plant, pump: pump.name[-1] in "48" and plant.hide(f"{pump.path[13:]}\\Motor"), "role 'motor'"),
        (lambda plant, pump: plant.delete_attribute(pump, "Flow"), "attribute 'flow'"),
        (lambda plant, pump: plant.set_attribute(pump, "Rating", State("Bad", 307, True)), "value of 'rating'"),
    ],
)
def test_the_guard_sees_an_emptied_role_attribute_or_value(hook, plant, lose, said):
    roles = {
        "pump": {"template": "Pump", "attributes": {"flow": "Flow", "rating": {"path": "Rating", "value": True}}},
        "motor": {"child_of": "pump", "template": "Motor", "presence": "optional"},
    }
    wanted = pattern(roles, key=["pump"], cache=CACHED)
    hook.build(wanted)
    for element in [element for element in plant.elements if element.name.startswith("Pump 0")]:
        lose(plant, element)
    for number in range(11, 41):  # additions must not hide it
        plant.add_element(rf"{plant.add_element(pump(number), template='Pump').path[13:]}\Motor", template="Motor")
    with pytest.raises(RemovalGuardError, match=f"empty .*{said}"):
        hook.build(wanted)


@pytest.mark.parametrize("edit", [{"attributes": {"flow": "Flow"}}, {"settings": {"max_matches": 99}}])
def test_an_edit_that_selects_the_same_elements_does_not_lift_the_guard(hook, plant, edit):
    hook.build(pumps())
    plant.delete("South")
    plant.delete(pump(1))
    with pytest.raises(RemovalGuardError):
        hook.build(pumps(**edit))


def test_loss_is_measured_from_the_recent_high(both_stores, hook, leave, travel):
    for left in (200, 100):
        leave(left)
        assert hook.build(pumps()).matches == left
    for left in (50, 25, 13, 7):
        leave(left)
        travel(days=20)  # waiting does not help
        with pytest.raises(RemovalGuardError, match=r"remove (150|75|87|93) of"):
            hook.build(pumps())
    assert len(hook.matches(pumps(), "read")) == 100


def test_an_attribute_that_goes_little_by_little_is_held_back(hook, plant):
    wanted = pumps(attributes={"flow": "Flow"}, settings={"root": "North"})
    for gone in ((), (1, 2, 3), (4, 5)):
        for number in gone:
            plant.delete_attribute(pump(number), "Flow")
        hook.build(wanted)
    plant.delete_attribute(pump(6), "Flow")
    with pytest.raises(RemovalGuardError, match="empty attribute 'flow' of role 'pump' in 6 of 10"):
        hook.build(wanted)


def test_elements_that_lose_all_their_streams_are_held_back(hook, plant):
    wanted = pumps(streams={"name": "Flow"}, settings={"root": "North"})
    hook.build(wanted)
    for number in range(1, 7):
        plant.delete_attribute(pump(number), "Flow")
    with pytest.raises(RemovalGuardError, match="empty the streams of role 'pump' in 6 of 10"):
        hook.build(wanted)


def test_a_fleet_may_shrink_over_the_months(hook, leave, travel):
    for left in (200, 120, 70, 40):
        leave(left)
        assert hook.build(pumps()).matches == left
        travel(days=31)


MOTOR = {"child_of": "pump", "template": "Motor", "presence": "optional"}
EDITS = {
    "a wildcard": pumps(name="*"),
    "an optional role": pattern({"pump": {"template": "Pump"}, "motor": MOTOR}, name="pumps", cache=CACHED),
    "a role that multiplies": pattern(
        {"pump": {"template": "Pump"}, "site": {"template": "Site"}}, name="pumps", cache=CACHED
    ),
}


@pytest.mark.parametrize("edit", EDITS)
def test_the_guard_sees_through_an_edit(hook, leave, edit):
    hook.build(pumps())
    leave(20)
    held_back(hook.build, EDITS[edit])


def test_an_edit_does_not_forget_the_high(hook, leave):
    hook.build(pumps())
    leave(110)
    hook.build(pumps(name="*"))
    leave(60)
    held_back(hook.build, pumps(name="P*"))


def test_an_edit_that_really_narrows_builds_and_so_do_the_builds_after_it(hook, leave):
    hook.build(pumps())
    assert hook.build(pumps(name={"not": ["*1", "*2", "*3", "*4"]})).matches == 120
    leave(160)  # under half of the first build, but mostly through the edit
    assert hook.build(pumps(name={"not": ["*1", "*2", "*3", "*4"]})).matches == 96
    assert [hook.build(pumps(name="Pump 0001")).matches for _ in range(2)] == [8, 8]


def test_an_edit_that_follows_a_rename_in_af_is_judged_by_its_counts(hook, plant):
    hook.build(pumps(settings={"root": "North"}))
    plant.rename("North", "Highlands")
    keyed_anew = pump_weather(name="pumps", root="Highlands")
    assert hook.build(keyed_anew).matches == 10
    plant.rename("Highlands", "North")
    for number in range(1, 8):
        plant.hide(pump(number))
    held_back(hook.build, pumps(settings={"root": "North"}))


def test_the_hook_accepts_only_what_was_shown_and_only_once(both_stores, hook, leave):
    hook.build(pumps())
    leave(80)
    first = held_back(hook.build, pumps(), accept_removals=True)  # nothing had been shown
    leave(79)
    with pytest.raises(RemovalGuardError, match=f"Beyond the accepted build, {first}, it would remove 1 of 80"):
        hook.build(pumps(), accept_removals=True)
    second = held_back(hook.build, pumps(), accept_removals=first)
    assert hook.build(pumps(), accept_removals=True).matches == 79
    assert hook.build(pumps()).matches == 79  # the high starts again
    leave(5)
    held_back(hook.build, pumps(), accept_removals=second)


def test_an_acceptance_does_not_cover_other_matches_in_the_same_number(hook, plant):
    hook.build(pumps())
    plant.delete("South")
    plant.delete(pump(1))
    shown = held_back(hook.build, pumps())
    plant.delete(pump(2))
    plant.add_element(pump(11), template="Pump")
    held_back(hook.build, pumps(), accept_removals=shown)


def test_all_that_would_go_is_grouped_by_where_it_is(hook, plant, store):
    wanted = pumps(attributes={"flow": "Flow"})
    current = hook.build(wanted)
    plant.delete("South")
    plant.delete(pump(1))
    plant.delete_attribute(pump(2), "Flow")
    places = by_place(taken_away(store, current, store.builds.get(held_back(hook.build, wanted))))
    assert [(path.split("\\")[4], place.count) for path, place in places] == [("South", 10), ("North", 2)]
    assert [(taken.match["pump"].name, taken.loss) for taken in places[1][1].listed] == [
        ("Pump 0001", "removed"),
        ("Pump 0002", "loses pump__flow"),
    ]


def test_the_command_accepts_only_what_was_shown(cli, leave, tmp_path):
    file = tmp_path / "p.yaml"
    file.write_text(f"patterns: {{p: {{database: {DATABASE}, roles: {{pump: {{template: Pump}}}}}}}}")
    assert cli("build", "p", "-d", file).code == 0
    leave(80)
    first = re.search(r"--accept-build (\S+)", cli("build", "p", "-d", file).err)[1]
    leave(1)
    assert "Beyond the accepted build" in cli("build", "p", "-d", file, "--accept-build", first).err
    assert "no build that is held back now" in cli("build", "p", "-d", file, "--accept-build", "typo").err
    assert cli("build", "--accept-removals", "p", "-d", file, "-o", "json").json[0]["matches"] == 1


@pytest.mark.parametrize("way", ["page", "form", "argument", "hook in a task"])
def test_a_run_accepts_only_what_was_shown_even_if_it_is_cleared_later(hook, leave, travel, way):
    def accepting(run_id, shown):
        ways = {
            "page": {"conf": {"accept_removals_of": shown}},
            "form": {"params": {"accept_removals": True}},
            "argument": {"accept_removals": "True"},
            "hook in a task": {"work": lambda: hook.build(pumps(), accept_removals=True)},
        }
        return dag_run(run_id, **ways[way])

    hook.build(pumps())
    leave(80)
    shown = held_back(dag_run("scheduled__1"))
    leave(40)
    held_back(dag_run("scheduled__2"))  # while the person was looking into the first
    too_late = accepting("manual__1", shown)
    held_back(too_late)
    shown = held_back(too_late)  # clearing it does not accept its own refusal
    accepted = accepting("manual__2", shown)
    assert accepted() == 40

    travel(days=7)
    leave(1)
    held_back(dag_run("scheduled__3"))
    held_back(accepted)


def test_a_standing_acceptance_in_a_scheduled_dag_accepts_nothing(hook, leave):
    hook.build(pumps())
    leave(80)
    for run_id in ("scheduled__1", "scheduled__2"):
        held_back(dag_run(run_id, accept_removals=True))
    with pytest.raises(AirflowFailException, match="true, false or a build's id, not 'yes'"):
        dag_run("manual__1", accept_removals="yes")()


def test_accepting_one_caches_removals_leaves_the_guard_on_the_others_in_its_dag(hook, plant):
    for each in (pumps(), pump_weather()):
        hook.build(each)
    plant.delete("South")
    plant.delete(pump(1))
    held_back(hook.build, pump_weather())
    run = dag_run("manual__1", conf={"accept_removals_of": held_back(hook.build, pumps())})
    assert run(pumps()) == 9
    held_back(run, pump_weather())


def test_a_purge_after_many_refusals_does_not_forget_the_high(hook, plant, store, monkeypatch):
    monkeypatch.setattr(purge, "HISTORY", 2)
    hook.build(pumps())
    plant.delete("South")
    hook.build(pumps())
    plant.delete(pump(1))
    for _ in range(3):
        held_back(hook.build, pumps())
        store.purge("pumps")
