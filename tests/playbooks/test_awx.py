"""awx/ against a stand-in for AWX's API. tests/cluster/test_awx_templates.py runs the templates."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.support.awx import TOKEN, check_rrule, check_survey, serving
from tests.support.paths import ROOT
from tests.support.run import BIN, ansible_env

OBJECTS = yaml.safe_load((ROOT / "awx/objects.yml").read_text())
SITE = ["--scm-url=https://git.example.org/hpc.git", "--image=hpc-ee", "--inventory=Lab", "--credential=Lab SSH"]


@pytest.fixture
def awx():
    with serving() as server:
        yield server


def load(awx, *options, token=TOKEN):
    env = {**os.environ, "CONTROLLER_OAUTH_TOKEN": token, "no_proxy": "127.0.0.1"}
    argv = [sys.executable, ROOT / "awx/load.py", f"--url={awx.url}", *SITE, *options]
    return subprocess.run(argv, env=env, capture_output=True, text=True, check=False)


def test_load_creates_everything_once_and_then_only_what_differs(awx):
    first = load(awx)
    assert first.returncode == 0, first.stderr
    templates = {entry["name"].removeprefix("HPC: "): entry for entry in awx.all("job_templates")}
    assert list(templates) == [entry["name"] for entry in OBJECTS["job_templates"]]
    assert all(entry["survey_spec"]["spec"] and len(entry["credentials"]) == 1 for entry in templates.values())
    assert templates["Site check"]["job_type"] == "check"

    step, chain = awx.all("workflow_job_template_nodes")[0], []
    while step:
        chain.append(awx.objects[step["unified_job_template"]]["name"])
        step = step.get("success_nodes") and awx.objects[step["success_nodes"][0]]
    assert chain == ["HPC: Site check", "Apply these changes?", "HPC: Site", "HPC: Verify"]

    awx.writes.clear()
    assert load(awx).stdout == "AWX is up to date after 0 changes.\n"
    assert awx.writes == []
    assert load(awx, "--timezone=Europe/Berlin").returncode == 0
    assert [path[0] for path in awx.writes] == ["schedules", "schedules"]


@pytest.mark.parametrize(
    ("option", "token", "message"),
    [
        ("--credential=Typo", TOKEN, 'no "Typo" among the credentials'),
        ("--timezone=Berlin", TOKEN, "such as Europe/Berlin"),
        ("--name=HPC", "wrong", "Check CONTROLLER_OAUTH_TOKEN"),
        ("--name=HPC", "", "CONTROLLER_OAUTH_TOKEN is not set"),
    ],
)
def test_bad_input_writes_nothing(awx, option, token, message):
    done = load(awx, option, token=token)
    assert done.returncode != 0
    assert message in done.stderr
    assert awx.writes == []


def test_failed_checkout_is_named(awx):
    awx.sync_status = "failed"
    assert "has not fetched https://git.example.org/hpc.git" in load(awx).stderr
    assert awx.all("job_templates") == []


def test_the_stand_in_refuses_what_awx_refuses():
    question = {"variable": "n", "question_name": "N", "required": True, "type": "integer", "default": "1"}
    with pytest.raises(AssertionError, match="default"):
        check_survey({"name": "", "description": "", "spec": [question]})
    with pytest.raises(AssertionError, match="zone"):
        check_rrule("DTSTART:20250101T060000 RRULE:FREQ=DAILY;INTERVAL=1")


def variables_taken_by(playbook):
    """Those in the playbook's own templates, its roles' argument specs and its roles' defaulted lookups."""
    text = (ROOT / playbook).read_text()
    if imported := re.search(r"import_playbook: (\S+)", text):
        return variables_taken_by(imported.group(1))
    taken = set(re.findall(r"\{\{ (\w+)", text))
    for name in re.findall(r"hpcops\.cluster\.(\w+)", text):
        role = ROOT / "roles" / name
        if role.is_dir():
            taken |= set(
                yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]["main"]["options"]
            )
            taken |= {
                word for path in role.glob("tasks/*") for word in re.findall(r"(\w+) \| default", path.read_text())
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
