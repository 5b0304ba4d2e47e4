BIN := .venv/bin
# The matrices are small, so more threads only fight with whatever else is running.
export OPENBLAS_NUM_THREADS := 1
# The system packages and the base image are the machine's, not the checkout's, so `setup` looks for them every time.
.PHONY: demo demo-model setup browser installs ready lint test test-slow bench

demo: setup
	$(BIN)/tiltyard demo

# make demo-model ARGS=--serve
demo-model: setup
	$(BIN)/python -m scripts.demo_model $(ARGS)

setup: .venv/installed
	$(BIN)/tiltyard setup --yes

browser:
	sh scripts/browser.sh

# Chromium comes before `setup`, which may use apt too.
ready: installs
	$(MAKE) setup

installs:
	$(MAKE) --jobs 2 --output-sync .venv/installed browser

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

test: installs
	$(MAKE) --jobs 2 --output-sync setup lint
	$(BIN)/pytest -n 2 --dist worksteal -m "not slow"

test-slow: ready
	$(BIN)/pytest -n 2 --dist worksteal -m slow

# make bench ONLY="scale duels"
bench: ready
	$(BIN)/python -m benchmarks $(ONLY)

.venv/installed: pyproject.toml scripts/bootstrap.sh
	sh scripts/bootstrap.sh
	touch $@
