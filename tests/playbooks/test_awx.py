"""awx/ against a stand-in for AWX's API. tests/cluster/test_awx_templates.py runs the templates."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.awx import PRODUCTS, TOKEN, serving
from tests.support.paths import ROOT
from tests.support.run import BIN, ansible_env

OBJECTS = yaml.safe_load((ROOT / "awx/objects.yml").read_text())
SITE = ["--scm-url=https://git.example.org/hpc.git", "--image=hpc-ee", "--inventory=Lab"]


@pytest.fixture
def awx(request):
    with serving(getattr(request, "param", "AWX")) as server:
        yield server


def load(awx, *options, token=TOKEN, folder=ROOT / "awx", credentials=("Lab SSH",)):
    env = {**os.environ, "CONTROLLER_OAUTH_TOKEN": token, "no_proxy": "127.0.0.1"}
    argv = [sys.executable, folder / "load.py", f"--url={awx.url}", *SITE, *options]
    argv += [f"--credential={name}" for name in credentials]
    return subprocess.run(argv, env=env, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("awx", PRODUCTS, indirect=True)
def test_load_creates_everything_once_and_then_only_what_differs(awx):
    first = load(awx)
    assert first.returncode == 0, first.stderr
    templates = {entry["name"].removeprefix("HPC: "): entry for entry in awx.all("job_templates")}
    assert list(templates) == [entry["name"] for entry in OBJECTS["job_templates"]]
    assert all(entry["survey_spec"]["spec"] and len(entry["credentials"]) == 1 for entry in templates.values())
    assert templates["Site check"]["job_type"] == "check"

    assert {
        schedule["name"].removeprefix("HPC: "): schedule.get("extra_data") for schedule in awx.all("schedules")
    } == {
        "Daily report": None,
        "Monthly chargeback": {"report_since": "last-month"},
        "Nightly backup": None,
    }

    step, chain = awx.all("workflow_job_template_nodes")[0], []
    while step:
        chain.append(awx.objects[step["unified_job_template"]]["name"])
        step = step.get("success_nodes") and awx.objects[step["success_nodes"][0]]
    assert chain == ["HPC: Site check", "Apply these changes?", "HPC: Site", "HPC: Verify"]

    awx.writes.clear()
    assert load(awx).stdout == "AWX is up to date after 0 changes.\n"
    assert awx.writes == []
    assert load(awx, "--timezone=Europe/Berlin").returncode == 0
    assert [path[0] for path in awx.writes] == ["schedules"] * 3


@pytest.mark.parametrize(
    ("option", "token", "message"),
    [
        ("--credential=Typo", TOKEN, 'no "Typo" among the credentials'),
        ("--credential=Other SSH", TOKEN, '"Other SSH" and "Lab SSH" are of one type'),
        ("--credential=Git", TOKEN, "Give it with --scm-credential"),
        ("--credential=Prompting", TOKEN, "prompts for its vault_password"),
        ("--scm-credential=Lab SSH", TOKEN, "of the type Source Control"),
        ("--name=Theirs", TOKEN, "another organization. Give another --name"),
        ("--api=/api/v1/", TOKEN, "status 404"),
        ("--timezone=Berlin", TOKEN, "such as Europe/Berlin"),
        ("--name=HPC", "wrong", "Check CONTROLLER_OAUTH_TOKEN"),
        ("--name=HPC", "", "CONTROLLER_OAUTH_TOKEN is not set"),
    ],
)
def test_bad_input_writes_nothing(awx, option, token, message):
    awx.add_credential("Other SSH", "ssh")
    awx.add_credential("Git", "scm")
    awx.add_credential("Prompting", "vault", vault_password="ASK")
    awx.add("execution_environments", name="Theirs", organization=awx.add("organizations", name="Physics"))
    done = load(awx, option, token=token)
    assert done.returncode != 0
    assert message in done.stderr
    assert awx.writes == []


def test_failed_checkout_is_named(awx):
    awx.sync_status = "failed"
    assert "has not fetched https://git.example.org/hpc.git" in load(awx).stderr
    assert awx.all("job_templates") == []
    awx.sync_status = "successful"
    assert load(awx).returncode == 0


def test_checkout_without_a_playbook_is_named_and_fetched_again(awx):
    awx.repository.remove("playbooks/budget.yml")
    assert "has no playbooks/budget.yml" in load(awx).stderr
    assert awx.all("job_templates") == []
    awx.repository.append("playbooks/budget.yml")
    assert load(awx).returncode == 0


def test_gateway_without_a_controller_is_named(awx):
    awx.root = {"apis": {"gateway": "/api/gateway/"}}
    assert "neither AWX nor a gateway with an automation controller" in load(awx).stderr


def test_new_credential_takes_the_place_of_its_like(awx):
    new = awx.add_credential("New SSH", "ssh")
    vaults = [awx.add_credential(name, "vault", vault_id=name) for name in ("dev", "prod")]
    awx.add_credential("Git", "scm")
    assert load(awx, "--name=HPC ", "--scm-credential=Git", credentials=["Lab SSH", "dev", "dev"]).returncode == 0
    assert load(awx, "--name=HPC ", credentials=["New SSH", "prod"]).returncode == 0
    assert {frozenset(entry["credentials"]) for entry in awx.all("job_templates")} == {frozenset([new, *vaults])}


# The messages are those of AWX's serializers.py and models/mixins.py.
@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("extra_data: {report_since: last-month}", "", "'report_since' value missing"),
        ("{report_since: last-month}", "{report_since: last-month, report_dir: x}", "are not allowed"),
        ("extra_data: {", "limit: n1\n        extra_data: {", "not configured to prompt on launch"),
        ("FREQ=DAILY;INTERVAL=1", "FREQ=DAILY", "INTERVAL required"),
        ('default: "true"', "default: true", "maintenance_reboot"),
    ],
)
def test_the_stand_in_refuses_what_awx_refuses(awx, tmp_path, right, wrong, message):
    folder = shutil.copytree(ROOT / "awx", tmp_path / "awx")
    (folder / "objects.yml").write_text((folder / "objects.yml").read_text().replace(right, wrong))
    assert message in load(awx, folder=folder).stderr.replace("\\", "")


def variables_taken_by(playbook):
    """Those in the playbook's own templates, its roles' argument specs and its roles' defaulted lookups."""
    text = (ROOT / playbook).read_text()
    if imported := re.search(r"import_playbook: (\S+)", text):
        return variables_taken_by(imported.group(1))
    taken = set(re.findall(r"\{\{ (\w+)", text))
    for name in re.findall(r"hpcops\.cluster\.(\w+)", text):
        role = ROOT / "roles" / name
        if name == "operation":
            source = ROOT / f"plugins/plugin_utils/_operations/{Path(playbook).stem}.py"
            taken.update(re.findall(r'variables(?:\.get\(|\[)"(\w+)"', source.read_text()))
        elif role.is_dir():
            entry_points = yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]
            taken.update(
                *(
                    entry_points[name]["options"]
                    for name in ["main", *re.findall(r"tasks_from: (\w+)", text)]
                    if name in entry_points
                )
            )
            taken |= {
                word
                for path in role.glob("tasks/**/*.yml")
                for word in re.findall(r"(\w+) \| default", path.read_text())
            }
    return taken


@pytest.mark.parametrize("template", OBJECTS["job_templates"], ids=lambda template: template["name"])
def test_every_survey_variable_is_one_that_the_playbook_takes(template):
    given = {*(question["variable"] for question in template["survey"]), *template.get("extra_vars", ())}
    assert given <= variables_taken_by(template["playbook"])


def test_execution_environment_holds_the_collection_and_its_libraries(tmp_path):
    def run(command, *words, cwd=tmp_path):
        env = ansible_env(ANSIBLE_COLLECTIONS_PATH=str(tmp_path / "installed"))
        done = subprocess.run([BIN / command, *words], cwd=cwd, env=env, input="", capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    shutil.copytree(ROOT / "awx", tmp_path / "awx")
    run("ansible-galaxy", "collection", "build", ROOT)
    run("ansible-builder", "create", "--file=awx/execution-environment.yml", "--context=out/ee")
    # These two are the steps of the image's build that concern the collection.
    run(
        "ansible-galaxy", "collection", "install", "--offline", "-r", "requirements.yml", cwd=tmp_path / "out/ee/_build"
    )
    needs = yaml.safe_load(run("ansible-builder", "introspect", tmp_path / "installed").partition("---")[2])
    assert re.findall(r"boto3|lxml", str(needs["python"])) == ["boto3", "lxml"]
