"""The collection as users get it: built or cloned, installed outside the checkout, and checked by Ansible's tools."""

import json
import shutil
import subprocess
import sys
import tarfile

import pytest
import yaml

from tests.support import collection
from tests.support.paths import ROOT
from tests.support.run import BIN, ansible_env

INSTALLED = "collections/ansible_collections/hpcops/cluster"
# The others download their tools.
OFFLINE_SANITY_TESTS = """
    action-plugin-docs compile empty-init ignores line-endings no-assert no-get-exception no-illegal-filenames
    no-smart-quotes replace-urlopen shebang symlinks use-argspec-type-path use-compat-six
"""


def run(home, *argv, cwd=None):
    """Run one of Ansible's tools for a user who has only what is installed under `home`, and not our ansible.cfg."""
    (home / "ansible.cfg").touch()
    env = ansible_env(
        ANSIBLE_CONFIG=str(home / "ansible.cfg"),
        ANSIBLE_HOME=str(home),
        ANSIBLE_COLLECTIONS_SCAN_SYS_PATH="false",
        HOME=str(home),
        PYTHONPATH="",
    )
    done = subprocess.run(
        [str(word) for word in argv],
        cwd=cwd or home,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    run(folder, BIN / "ansible-galaxy", "collection", "build", ROOT, "--output-path", folder)
    [built] = folder.glob("hpcops-cluster-*.tar.gz")
    return built


@pytest.fixture(scope="module")
def from_tarball(tmp_path_factory, tarball):
    home = tmp_path_factory.mktemp("from tarball")
    run(home, BIN / "ansible-galaxy", "collection", "install", "--offline", tarball)
    return home


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """From a repository of the files as they are now, so that changes are tested before they are committed."""
    home, repository = tmp_path_factory.mktemp("from-git"), tmp_path_factory.mktemp("repository")
    if not shutil.which("git") or not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    git = [
        "git",
        f"--git-dir={repository}",
        f"--work-tree={ROOT}",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@test",
    ]
    run(home, "git", "init", "--bare", repository)
    run(home, *git, "add", "--all", cwd=ROOT)
    run(home, *git, "commit", "--message", "The working tree", cwd=ROOT)
    run(home, BIN / "ansible-galaxy", "collection", "install", "--no-deps", f"git+file://{repository}")
    return home


def test_tarball_holds_the_product_and_none_of_the_tooling(tarball):
    with tarfile.open(tarball) as archive:
        names = set(archive.getnames())
    assert {str(path.relative_to(ROOT)) for path in ROOT.glob("plugins/**/*.py")} <= names
    assert {"LICENSE", "README.md", "meta/runtime.yml", "playbooks/site.yml", "playbooks/report.yml"} <= names
    tops = {name.split("/")[0] for name in names}
    assert {top for top in tops if top.startswith(".") or top in ("collections", "out", "tests")} == set()


@pytest.mark.parametrize("source", ["from_tarball", "from_git"])
def test_installed_collection_configures_and_reports(source, request):
    home = request.getfixturevalue(source)
    inventory = ROOT / "examples/demo/inventory.yml"
    playbooks = ["hpcops.cluster.site", "hpcops.cluster.report"]
    played = run(
        home,
        BIN / "ansible-playbook",
        "-vv",
        "--limit=head",
        "-i",
        inventory,
        *playbooks,
        "-e",
        json.dumps({"demo_out": str(home / "out")}),
    )
    assert f"task path: {home / INSTALLED}/roles/operation/" in played.stdout
    assert f"task path: {ROOT}" not in played.stdout
    assert "NodeName=gpu[13-18]" in (home / "out/slurm.conf").read_text()
    assert json.loads((home / "out/report.json").read_text())["clusters"][0]["slurm"]["nodes"]["total"] == 36
    assert "</html>" in (home / "out/report.html").read_text()


def test_every_playbook_and_example_loads_and_the_filters_examples_run(from_tarball):
    def playbook(name, plugins):
        examples = [entry for plugin in plugins if plugin.is_public for entry in plugin.section("EXAMPLES")]
        tasks = [entry for entry in examples if "hosts" not in entry]
        plays = [entry for entry in examples if "hosts" in entry]
        path = from_tarball / name
        path.write_text(yaml.safe_dump([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}, *plays]))
        return path

    ours = [f"hpcops.cluster.{path.stem}" for path in collection.playbooks()]
    run(from_tarball, BIN / "ansible-playbook", "--syntax-check", playbook("modules.yml", collection.modules()), *ours)
    played = run(from_tarball, BIN / "ansible-playbook", playbook("filters.yml", collection.filters()))
    assert "gpu[007-008],login1" in played.stdout


def test_ansible_test_sanity(from_tarball):
    tests = [f"--test={name}" for name in OFFLINE_SANITY_TESTS.split()]
    python = f"--python={sys.version_info.major}.{sys.version_info.minor}"
    done = run(from_tarball, BIN / "ansible-test", "sanity", "--local", python, *tests, cwd=from_tarball / INSTALLED)
    assert (done.stdout + done.stderr).count("Running sanity test") == len(tests)


def test_antsibull_docs_lint(from_tarball):
    options = ["--plugin-docs", "--validate-collection-refs=self"]
    run(from_tarball, BIN / "antsibull-docs", "lint-collection-docs", *options, from_tarball / INSTALLED)
