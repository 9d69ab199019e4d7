# Paths are relative throughout, so that the folder's name may hold spaces.
# The system's where it will do, since Ansible takes a sixth longer on an unoptimized build such as pyenv's.
PYTHON ?= $(shell /usr/bin/python3 -c 'import ensurepip, tomllib' 2> /dev/null && echo /usr/bin/python3 || echo python3)
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
export ANSIBLE_CONFIG := $(CURDIR)/ansible.cfg
export PIP_DISABLE_PIP_VERSION_CHECK := 1

.PHONY: demo check test test-all lint cluster bench system-packages
.NOTPARALLEL:

demo: .venv/runtime.done
	sh examples/demo/run.sh

# Only test-all and cluster use a Slurm of the user's own.
DEBIANS := env -u HPCOPS_SLURM_PREFIX -u HPCOPS_SLURM_DEBS

# More than there are cores, since tests of real Slurm wait for it much of the time.
WORKERS ?= 6
PYTEST := $(BIN)/pytest -q --dist loadgroup --no-loadscope-reorder

check: lint
	$(BIN)/pytest -q -n 2 tests/unit

test: system-packages .venv/dev.done
	sh tests/with-lint.sh $(DEBIANS) $(PYTEST) -n $(WORKERS) $(ARGS)

test-all: test
	$(DEBIANS) $(BIN)/pytest -q -n 2 --dist loadfile tests/kernel tests/dnf
	HPCOPS_RANDOM_CHANGES=200 $(DEBIANS) $(BIN)/pytest -q -rP tests/cluster/test_random_changes.py
	HPCOPS_LONG_UPGRADES=1 $(DEBIANS) $(BIN)/pytest -q tests/cluster/test_upgrade.py -k 'killed or failed_controller'
ifneq ($(HPCOPS_SLURM_PREFIX)$(HPCOPS_SLURM_DEBS),)
	HPCOPS_RANDOM_CHANGES=200 $(PYTEST) -n $(WORKERS) tests/cluster
endif

lint: .venv/dev.done
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy awx/load.py
	$(BIN)/ansible-lint

cluster: system-packages .venv/dev.done
	$(BIN)/python -m tests.cluster.harness.try_hosts $(ARGS)

bench: system-packages .venv/dev.done
	$(DEBIANS) $(BIN)/python -m tests.benchmarks $(ARGS)

system-packages:
	sh tests/install-packages.sh

.venv/runtime.done: requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	touch $@

.venv/dev.done: .venv/runtime.done requirements-dev.txt
	$(BIN)/python -m pip install --quiet -r requirements-dev.txt
	touch $@
