# Paths are relative throughout, so that the folder's name may hold spaces.
# The system's where it will do, since Ansible takes a sixth longer on an unoptimized build such as pyenv's.
PYTHON ?= $(shell /usr/bin/python3 -c 'import ensurepip, tomllib' 2> /dev/null && echo /usr/bin/python3 || echo python3)
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
export ANSIBLE_CONFIG := $(CURDIR)/ansible.cfg
export PIP_DISABLE_PIP_VERSION_CHECK := 1

.PHONY: demo check test test-ci test-all lint cluster bench system-packages kernel-packages
.NOTPARALLEL:

demo: .venv/runtime.done
	sh examples/demo/run.sh

# Only test-all and cluster use a Slurm of the user's own.
DEBIANS := env -u HPCOPS_SLURM_PREFIX -u HPCOPS_SLURM_DEBS

# More than there are cores, since tests of real Slurm wait for it much of the time.
WORKERS ?= 6
PYTEST := $(BIN)/pytest -q --dist loadgroup --no-loadscope-reorder -n $(WORKERS)

check: lint
	$(BIN)/pytest -q -n 2 tests/unit

test: system-packages .venv/dev.done
	sh tests/with-lint.sh $(DEBIANS) $(PYTEST) --suite=test $(ARGS)

test-ci: kernel-packages .venv/dev.done
	$(DEBIANS) $(PYTEST) --suite=test-ci $(ARGS)

test-all: export HPCOPS_ALL_TESTS := 1
test-all: kernel-packages .venv/dev.done
	sh tests/with-lint.sh $(DEBIANS) $(PYTEST) --suite=test-all $(ARGS)
	HPCOPS_RANDOM_CHANGES=200 $(DEBIANS) $(BIN)/pytest -q -rP tests/cluster/test_random_changes.py
	HPCOPS_RANDOM_OPERATIONS=100 $(DEBIANS) $(BIN)/pytest -q -n 3 tests/cluster/test_random_operations.py
ifneq ($(HPCOPS_SLURM_PREFIX)$(HPCOPS_SLURM_DEBS),)
	HPCOPS_RANDOM_CHANGES=200 HPCOPS_RANDOM_OPERATIONS=100 $(PYTEST) tests/cluster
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

kernel-packages:
	sh tests/install-packages.sh e2fsprogs qemu-system-x86

.venv/runtime.done: requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	touch $@

.venv/dev.done: .venv/runtime.done requirements-dev.txt
	$(BIN)/python -m pip install --quiet -r requirements-dev.txt
	touch $@
