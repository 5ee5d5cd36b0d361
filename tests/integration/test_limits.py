"""Input past a stated limit, given to the real command under a cap on its memory."""

import resource
import subprocess
import sys
import zlib

import pytest

from airflow_provider_patterncache.simulator import generate_plant
from tests.support.gateway import Authority, gateway

HEAD = "patterns:\n  p:\n    database: \\\\AF01\\Water\n    roles: "
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 30))
ENTITIES = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
CASES = {
    "size": ("#" * 3_000_000, "larger than 2,000,000 bytes"),
    "nesting": ("patterns: " + "{a: " * 200_000, "nest"),
    "aliases": (ALIASES, "expands to more than"),
    "entities": (HEAD + "{a: {}}", "entit"),
    "cross product": (HEAD + "{a: {template: Pump}, b: {template: Pump}, c: {template: Pump}}", "99,990,000 matches"),
    "reply": (HEAD + "{a: {}}", "larger than 128 MB"),
}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))


def two_gigabytes(request):
    squeeze = zlib.compressobj(wbits=31)
    head = squeeze.compress(b" " * 2**22) + squeeze.flush(zlib.Z_FULL_FLUSH)
    piece = squeeze.compress(b" " * 2**22) + squeeze.flush(zlib.Z_FULL_FLUSH)
    request.answer(200, head + piece * 512, Content_Encoding="gzip")


@pytest.mark.parametrize("case", CASES)
def test_input_past_a_limit_is_refused_within_1_gb(sim, connect, tmp_path, case):
    text, said = CASES[case]
    (tmp_path / "p.yaml").write_text(text)
    (tmp_path / "af.xml").write_text(f'<!DOCTYPE AF [<!ENTITY e0 "ha">{ENTITIES}]><AF>&e11;</AF>')
    sim.plant, ca = generate_plant(10, 1000 if case == "cross product" else 1), Authority(tmp_path)
    command = [sys.executable, "-m", "airflow_provider_patterncache", "preview", "p", "-d", "p.yaml"]
    command += ["--from-xml", "af.xml"] if case == "entities" else []
    with gateway(sim, ca.server_context(), two_gigabytes) as url:
        if case == "reply":
            connect(host=url, ca_bundle=ca.bundle)
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, preexec_fn=cap_memory, timeout=120)
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (1, "", False)
    assert said in done.stderr.lower().replace(" mb", " MB")
