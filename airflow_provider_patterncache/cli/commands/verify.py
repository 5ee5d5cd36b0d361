"""``verify``."""

from __future__ import annotations

import logging
from argparse import Namespace
from random import Random

import airflow_provider_patterncache as provider
from airflow_provider_patterncache.cli import inputs
from airflow_provider_patterncache.cli.output import Output
from airflow_provider_patterncache.diagnosis.verify.findings import Finding, Result
from airflow_provider_patterncache.diagnosis.verify.verify import verify as run_checks


def verify(args: Namespace, output: Output) -> int:
    pattern, resources = inputs.named_pattern(args), inputs.resources()
    resources.endpoint(pattern.conn_id)  # a missing connection is not the server's fault, and gets its usual error
    if not args.details:  # even a retry's warning names the host
        logging.getLogger(provider.__name__).setLevel(logging.ERROR)
    findings = run_checks(resources, pattern, args.requests, Random(args.seed))
    version = Finding("provider", Result.OK, f"version {provider.__version__}, --seed {args.seed}")
    output.rows(Finding._fields, [*findings, version])
    return int(any(finding.result in (Result.DIFFERS, Result.FAILED) for finding in findings))
