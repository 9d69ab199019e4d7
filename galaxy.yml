---
namespace: hpcops
name: cluster
version: 0.3.0
readme: README.md
authors:
  - The hpcops.cluster maintainers
description: Discover hardware, configure Slurm safely, hold accounts to budgets in money, and report who uses what.
license:
  - GPL-3.0-or-later
tags: [infrastructure, linux, monitoring, hpc, slurm]
dependencies: {}
# Galaxy refuses a collection without this key. Put the real address here before publishing.
repository: https://example.org/hpcops/cluster
build_ignore:
  - .ansible
  - .ansible-lint
  - .ci
  - .config
  - .gitignore
  - .hypothesis
  - .mypy_cache
  - .pytest_cache
  - .ruff_cache
  - .venv
  - Makefile
  - ansible.cfg
  - collections
  - extensions
  - out
  - pyproject.toml
  - requirements*.txt
  - tests
