"""``python -m benchmarks [quick] [SECTION ...]`` prints Markdown tables."""

import os
import platform
import signal
import sys
import tempfile
from importlib import import_module

SECTIONS = ("builds", "reads", "million", "shapes", "commands", "scheduler")


def main(arguments: list[str]) -> None:
    for name in [name for name in os.environ if name.startswith("AIRFLOW")]:
        del os.environ[name]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwinding stops the servers
    scale = 10 if "quick" in arguments else 1
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}; sizes divided by {scale}")
    with tempfile.TemporaryDirectory(prefix="patterncache-bench-") as home:
        os.environ |= {"AIRFLOW_HOME": home, "AIRFLOW__LOGGING__LOGGING_LEVEL": "ERROR"}
        for section in [name for name in SECTIONS if name in arguments] or SECTIONS:
            import_module(f"benchmarks.{section}").run(scale)


if __name__ == "__main__":
    main(sys.argv[1:])
