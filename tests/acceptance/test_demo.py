"""The demo, as installed, on the real scheduler."""

import json
import subprocess
import sys
from pathlib import Path


def test_demo_check_runs_every_example_to_the_end(tmp_path):
    command = [Path(sys.executable).with_name("patterncache"), "demo", "--check", "--port", "0", "-o", "json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [count["found"] for count in json.loads(done.stdout)] == [3000, 3, 10, 10, 3000, 3000, 27, 3000]
