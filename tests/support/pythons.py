"""Other Pythons, ansible-core releases and programs, installed once into a cache outside the checkout."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tests.support.needs import skip_unless_ci

_USUAL_CACHE = Path("/var/cache" if os.geteuid() == 0 else Path.home() / ".cache") / "hpcops-cluster-tests"
CACHE = Path(os.environ.get("HPCOPS_TEST_CACHE", _USUAL_CACHE))
TEST_LIBRARIES = [
    "ansible-builder",
    "ansible-runner",
    "boto3",
    "ClusterShell",
    "hypothesis",
    "lxml",
    "pytest",
    "pypdf",
    "selenium",
]
TARGET_LIBRARIES = ["boto3==1.23.10", "lxml<6"]  # the last for Python 3.6
# What to ask pip for, and the Pythons that may run it, the best first.
CORES = {
    "oldest": ("ansible-core==2.16.*", ("3.11", "3.12", "3.10")),
    "newest": ("ansible-core", ("3.13", "3.14")),
}


def find_python(*versions):
    """HPCOPS_PYTHON_3_6 and its like name one. Otherwise it comes from PATH, pyenv, or conda-forge by micromamba."""
    variables = [f"HPCOPS_PYTHON_{version.replace('.', '_')}" for version in versions]
    for version, variable in zip(versions, variables, strict=True):
        pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")).glob(f"versions/{version}.*/bin/python")
        for candidate in filter(
            None, [os.environ.get(variable), sys.executable, shutil.which(f"python{version}"), *pyenv]
        ):
            if _version_of(candidate) == version:
                return Path(candidate)
    if not shutil.which("micromamba"):
        skip_unless_ci(f"Python {versions[0]} is not installed; name one in {variables[0]}, or install micromamba")
    return from_conda_forge(f"python{versions[0]}", f"python={versions[0]}", "pip") / "bin/python"


def from_conda_forge(name, *packages):
    create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge", *packages]
    return _cached(name, "", lambda folder: _run(*create, "--prefix", folder))


def ansible_core(which):
    """The bin folder of the `oldest` or `newest` ansible-core, with what the mocked tests import."""
    requirement, versions = CORES[which]
    python, packages = find_python(*versions), [requirement, *TEST_LIBRARIES]

    def build(folder):
        _run(python, "-m", "venv", folder)
        _run(folder / "bin/python", "-m", "pip", "install", "--quiet", "--no-compile", *packages)

    # Made again each month, so that the newest stays so.
    return _cached(f"core-{which}", repr([os.path.realpath(python), packages, time.strftime("%Y-%m")]), build) / "bin"


def oldest_target_python():
    """A Python 3.6 with the libraries that some modules need."""
    python = find_python("3.6")

    def build(folder):
        _run(python, "-m", "venv", "--without-pip", folder)
        # By our own pip, since the one that comes with 3.6 is too old for today's wheels.
        options = ["--python-version=3.6", "--only-binary=:all:", f"--target={folder}/lib/python3.6/site-packages"]
        _run(sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", *options, *TARGET_LIBRARIES)

    return _cached("target", repr([os.path.realpath(python), TARGET_LIBRARIES]), build) / "bin/python"


def _version_of(python):
    argv = [python, "-c", "import sys; print('%d.%d' % sys.version_info[:2])"]
    return subprocess.run(argv, capture_output=True, text=True, check=False).stdout.strip()


def _cached(name, recipe, build):
    # Built in place, since an environment holds its own path.
    folder = CACHE / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            build(folder)
            (folder / "complete").touch()
    return folder


def _run(*argv):
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{argv} failed:\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
