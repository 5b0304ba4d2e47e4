BIN := .venv/bin
BIOME := .venv/biome/node_modules/.bin/biome
# The matrices are small, so more threads only fight with whatever else is running.
export OPENBLAS_NUM_THREADS := 1
# The system packages and the base image are the machine's, not the checkout's, so `setup` looks for them every time.
.PHONY: demo demo-model setup browser firefox installs ready lint test test-slow test-tasks test-changed-tasks docs bench

demo: setup
	$(BIN)/tiltyard demo

# make demo-model ARGS=--serve
demo-model: setup
	$(BIN)/python -m scripts.demo_model $(ARGS)

setup: .venv/installed
	$(BIN)/tiltyard setup --yes

browser:
	sh scripts/browser.sh

firefox:
	sh scripts/browser.sh firefox

# Chromium and Node.js come before `setup`, which may use apt too.
ready: installs
	$(MAKE) setup

installs:
	$(MAKE) --jobs 2 --output-sync .venv/biome/installed browser

lint: .venv/biome/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIOME) lint --error-on-warnings --diagnostic-level=warn src
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

test: installs
	$(MAKE) --jobs 2 --output-sync setup lint
	$(BIN)/pytest -n 2 --dist worksteal -m "not slow"

test-slow: ready firefox
	$(BIN)/pytest -n 2 --dist worksteal -m "slow and not proof" $(if $(MINUTES),--minutes=$(MINUTES))

# make test-tasks TASKS="lockers cjson"
test-tasks: ready
	$(BIN)/python -m scripts.prove_tasks $(TASKS)
	$(if $(TASKS),,GENERATED_RANGES=20 $(BIN)/pytest tests/games/network/test_shipped.py -k generated)

# make test-changed-tasks BASE=main MINUTES=20
test-changed-tasks: ready
	$(BIN)/python -m scripts.prove_tasks --changed --base="$(BASE)" $(if $(MINUTES),--minutes=$(MINUTES))

# Every warning is an error, such as a broken link or a page that docs/index.md does not list.
docs: .venv/docs-installed
	rm -rf build/manual
	$(BIN)/python -m sphinx --quiet --fail-on-warning --conf-dir docs . build/manual
	@echo "The manual is at build/manual/index.html"

.venv/docs-installed: .venv/installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[docs]'
	touch $@

# make bench ONLY="scale duels"
bench: ready
	$(BIN)/python -m benchmarks $(ONLY)

.venv/installed: pyproject.toml scripts/bootstrap.sh
	sh scripts/bootstrap.sh
	touch $@

.venv/biome/installed: scripts/biome.sh | .venv/installed
	sh scripts/biome.sh
	touch $@
