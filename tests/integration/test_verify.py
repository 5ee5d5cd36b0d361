"""``verify`` passes an honest server and catches one that lies, and ``doctor`` names what a gateway refuses."""

import json
import random
import re

import pytest

from airflow_provider_patterncache.diagnosis.verify.verify import verify
from airflow_provider_patterncache.simulator import Behaviour, Fault, generate_plant
from tests.support.brute_force import brute_force, random_graph, random_pattern
from tests.support.patterns import pattern, pump, pump_weather, pumps

BEHAVIOURS = ["snapshot", "backwards read", "outside boundary", "count and total", "PI points", "empty lists"]


@pytest.fixture
def run(cli, tmp_path):
    """Runs a command on one pattern. Gives what it printed, and its rows by their first words."""

    def command(name, *options, wanted=None):
        typed = (wanted or pump_weather()).model_dump(mode="json", exclude={"name"}, exclude_defaults=True)
        (file := tmp_path / "p.yaml").write_text(json.dumps({"patterns": {"p": typed}}))
        done = cli(name, *(["p"] if name == "verify" else []), "-d", file, "-o", "json", *options)
        return done, {re.sub(r" (\\|piwebapi_).*", "", row["check"]): row for row in done.json}

    return command


def having(result, rows):
    return [check for check, row in rows.items() if row["result"] == result]


def test_an_honest_server_passes_every_check_and_is_only_read(run, sim, store):
    done, rows = run("verify")
    assert (done.code, having("ok", rows)) == (0, list(rows))
    assert rows.keys() >= {"no extra match", "no missing match", "attributes", "values", "summaries", *BEHAVIOURS}
    assert [rows[check]["detail"][:3] for check in ("no extra match", "no missing match")] == ["20 "] * 2
    assert {request.path for request in sim.log if request.method != "GET"} <= {"batch"}
    assert rows["requests"]["detail"].startswith(f"{sum(request.method == 'GET' for request in sim.log)} of")
    assert not store.overview.by_pattern()


@pytest.mark.parametrize(
    ("behaviour", "caught_by"),
    [
        ({"lie": "search_drops_elements"}, "no missing match"),
        ({"lie": "stream_set_drops_values"}, "values"),
        ({"lie": "summary_is_off"}, "summaries"),
        ({"recorded_includes_snapshot": False}, "snapshot"),
    ],
)
def test_a_server_that_lies_is_caught_in_words_that_are_safe_to_publish(run, sim, plant, behaviour, caught_by):
    sim.behaviour = Behaviour(**behaviour)
    sim.inject(Fault("status", status=503))  # a retry's warning names the host
    done, rows = run("verify")
    assert (done.code, rows[caught_by]["result"]) == (1, "differs")
    private = ["127.0.0.1", "AF01", "Water", "pump", "Flow", "I1", *(e.name for e in plant.elements)]
    assert [word for word in private if word in done.out + done.err] == []


def test_a_search_that_misses_a_partner_gives_an_extra_match_which_details_names(run, sim, plant):
    roles = {"pump": {"template": "Pump"}, "motor": {"child_of": "pump", "template": "Motor", "presence": "absent"}}
    plant.delete(pump(1))  # or the lie would drop a motor only along with its pump
    sim.behaviour = Behaviour(lie="search_drops_elements")
    done, rows = run("verify", "--details", wanted=pattern(roles))
    assert rows["no extra match"]["result"] == "differs"
    assert re.search(r"the walk does not have this match: pump \\\\AF01.*Pump 00", done.err)


def test_an_edit_in_af_while_it_runs_is_no_difference(run, sim, plant):
    def add_a_pump_once_the_walk_begins(request):
        if request.path.endswith("/elements") and "selectedFields" not in request.query:
            sim.before_request = None
            plant.add_element(pump(11), template="Pump")

    sim.before_request = add_a_pump_once_the_walk_begins
    done, rows = run("verify", wanted=pumps())
    assert (done.code, rows["no missing match"]["detail"][:3]) == (0, "21 ")
    assert having("not seen", rows) == ["attributes", "values", "summaries", *BEHAVIOURS]


def test_it_keeps_to_its_requests_on_a_plant_that_it_cannot_walk_whole(run, sim):
    sim.plant = generate_plant(20, 50)
    done, rows = run("verify", "--requests", 200)
    assert (done.code, having("ok", rows)) == (0, list(rows))
    assert 150 < sum(request.method == "GET" for request in sim.log) <= 200
    sim.reset_stats()
    done, rows = run("verify", "--requests", 3)
    assert (done.code, len(sim.log)) == (1, 3)
    assert "raise --requests" in rows["search"]["detail"]


def test_what_the_client_handles_is_reported_and_is_no_difference(run, sim):
    sim.behaviour = Behaviour(omit_empty_items=True, refuse_post=True)
    done, rows = run("verify")
    assert (done.code, "left out" in rows["empty lists"]["detail"], "POST" in rows["gateway"]["detail"]) == (0, 1, 1)


def test_a_failure_is_reported_without_the_servers_words(run, sim):
    sim.inject(Fault("status", status=409, path="summary", times=None))
    done, rows = run("verify")
    assert (done.code, rows["count and total"]["detail"]) == (1, "RequestError with status 409; --details says more")
    assert rows["values"]["result"] == "ok"


@pytest.mark.parametrize("seed", range(20))
def test_the_walk_finds_every_match_of_a_random_pattern_and_a_short_walk_raises_no_false_alarm(hook, sim, seed):
    rng = random.Random(seed)
    sim.plant, vertices = random_graph(rng, cycles=seed % 4 == 0)
    roles, root = random_pattern(rng, vertices)
    wanted = pattern(roles, root=root)
    whole = {finding.check: finding for finding in verify(hook.get_conn(), wanted, 1000, rng)}
    if whole["search"].result == "failed":  # such as a condition on an attribute that no element has
        assert whole["search"].detail.startswith("ResolutionError")
        return
    expected = len(brute_force(vertices, roles, root))
    if 0 < expected <= 20:
        assert [whole[f"no {kind} match"][1:] for kind in ("extra", "missing")] == [
            ("ok", f"{expected} matches that were looked for in a walk"),
            ("ok", f"{expected} matches that a walk of {len(vertices)} elements found"),
        ]
    short = verify(hook.get_conn(), wanted, int(whole["requests"].detail.split()[0]) - rng.randint(1, 3), rng)
    assert [finding for finding in [*whole.values(), *short] if finding.result == "differs"] == []


@pytest.mark.parametrize(
    ("gateway", "said"), [({"refuse_post": True}, "POST (status 403)"), ({"max_query_bytes": 2048}, "a query string")]
)
def test_doctor_names_what_a_gateway_refuses(run, sim, gateway, said):
    sim.behaviour = Behaviour(**gateway)
    done, rows = run("doctor")
    assert (done.code, rows["gateway"]["result"], rows["value"]["result"]) == (0, "warning", "ok")
    assert said in rows["gateway"]["detail"]


def test_doctor_fails_if_no_batch_or_no_value_can_be_had(run, sim):
    sim.inject(Fault("status", status=403, path="^streams/", times=None))
    done, rows = run("doctor", wanted=pumps(attributes={"flow": "Flow"}))
    assert (done.code, having("failed", rows)) == (1, ["value"])
    assert "Read Data" in rows["value"]["detail"]
    sim.behaviour = Behaviour(refuse_post=True, max_query_bytes=2048)
    assert re.search("a query string .* and POST", run("doctor")[1]["batch"]["detail"])
