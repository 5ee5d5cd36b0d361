PYTHON ?= python3
BIN := .venv/bin

.PHONY: help demo test test-oldest lint bench

help:  ## List these targets
	@grep -h '  ## ' Makefile | sed 's/:.*  ## /\t/' | expand -t 14

demo: .venv/.demo  ## Run the simulator, Airflow and the examples; Ctrl-C stops them
	$(BIN)/patterncache demo --home .demo

test: .venv/.dev  ## Run the tests; TESTS=tests/unit picks some
	$(BIN)/pytest -n 2 --dist loadgroup $(TESTS)

test-oldest: .venv-oldest/.dev  ## Run the unit and scheduler tests on the oldest Airflow, from a wheel
	.venv-oldest/bin/pip install --quiet --no-deps --force-reinstall .
	.venv-oldest/bin/pytest -n 2 tests/acceptance/test_demo.py tests/integration/test_airflow_parts.py tests/unit

lint: .venv/.dev  ## Check style, types and the import contracts
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev  ## Time each interface beside the alternatives; BENCH=quick skips the large sizes
	$(BIN)/pip install --quiet --no-deps --upgrade --target .venv/rivals -c constraints.txt pi-web-sdk
	$(BIN)/python -m compileall -q airflow_provider_patterncache  # as installing a wheel does
	PYTHONPATH=.venv/rivals $(BIN)/python -m benchmarks $(BENCH)

.env:  ## Write random secrets for docker-compose.yaml
	umask 077 && $(PYTHON) -c "import secrets; \
	[print(f'{name}={secrets.token_hex(32)}') for name in 'ADMIN_PASSWORD POSTGRES_PASSWORD REDIS_PASSWORD API_SECRET JWT_SECRET'.split()]; \
	print(f'FERNET_KEY={secrets.token_urlsafe(32)}=')" > $@

.venv/.demo: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/.dev: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev$(EXTRAS)]'
	touch $@ .venv/.demo

.venv-oldest/.dev: pyproject.toml constraints-oldest.txt
	$(PYTHON) -m venv .venv-oldest
	.venv-oldest/bin/pip install --quiet -c constraints-oldest.txt '.[test]'
	touch $@
