"""Turning on quick_start/sitecustomize.py. Only pytest does, so that benchmarks measure what users get."""

import os
import shutil
from pathlib import Path

from tests.support.pythons import CACHE

_STARTUP = Path(__file__).with_name("quick_start")
INSIDE = "/var/cache/hpcops-bytecode"
# The environment variables that make a Python load it.
VARIABLES = ("HPCOPS_BYTECODE", "PYTHONPATH")


def keep_for_subprocesses():
    folder = CACHE / "bytecode"
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["HPCOPS_BYTECODE"] = str(folder)
    os.environ["PYTHONPATH"] = python_path(_STARTUP)


def python_path(first):
    return os.pathsep.join(filter(None, [str(first), os.environ.get("PYTHONPATH")]))


def folder_for_guests():
    """What test hosts and sandboxes mount at INSIDE, or None. This machine's Pythons never load what they write."""
    if "HPCOPS_BYTECODE" not in os.environ:
        return None
    folder = CACHE / "bytecode-of-guests"
    folder.mkdir(exist_ok=True)
    return folder


def install_in(root):
    libraries = root / "usr/lib/python3/dist-packages"
    libraries.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(_STARTUP / "sitecustomize.py", libraries / "quick_start.py")
    (libraries / "quick_start.pth").write_text("import quick_start\n")
