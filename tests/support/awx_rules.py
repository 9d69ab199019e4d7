"""What AWX 24.6.1 refuses, of the objects that awx/load.py makes. Each rule names its place in AWX's source."""

import datetime
import json
import re
import urllib.parse
import zoneinfo

from tests.support.paths import ROOT

_TEMPLATE = {"name", "description", "extra_vars", "survey_enabled", "limit", "allow_simultaneous"}
_ASKS = {"ask_limit_on_launch", "ask_job_type_on_launch", "ask_variables_on_launch"}
_PROMPTS = {"extra_data", "limit", "job_type"}
# The serializers' writable fields. AWX drops any other without a word, so here that is an error.
FIELDS = {
    "execution_environments": {"name", "organization", "image"},
    "projects": {"name", "organization", "scm_type", "scm_url", "scm_branch", "credential", "default_environment"},
    "job_templates": {*_TEMPLATE, *_ASKS, "inventory", "project", "playbook", "job_type", "diff_mode"},
    "workflow_job_templates": {*_TEMPLATE, "organization"},
    "workflow_job_template_nodes": {*_PROMPTS, "identifier", "workflow_job_template", "unified_job_template"},
    "workflow_approval_templates": {"name", "description", "timeout"},
    "schedules": {*_PROMPTS, "name", "unified_job_template", "rrule"},
}
_REQUIRED = {
    "execution_environments": ("name", "image"),
    "projects": ("name", "scm_url"),
    "job_templates": ("name", "project", "playbook", "inventory"),
    "workflow_job_templates": ("name",),
    "workflow_job_template_nodes": ("workflow_job_template",),
    "workflow_approval_templates": ("name",),
    "schedules": ("name", "unified_job_template", "rrule"),
}
# The models' unique, unique_together and SOFT_UNIQUE_TOGETHER.
_UNIQUE = {
    "execution_environments": ("name",),
    "projects": ("name", "organization"),
    "job_templates": ("name", "organization"),
    "workflow_job_templates": ("name", "organization"),
    "workflow_job_template_nodes": ("identifier", "workflow_job_template"),
    "schedules": ("name", "unified_job_template"),
}
_ANSWERS = {"text": str, "textarea": str, "password": str, "multiplechoice": str, "multiselect": str}
_ANSWERS |= {"integer": int, "float": float}


def check_object(entry, objects):
    """`entry` is as it would be stored, and `objects` are all of AWX's by id."""
    kind = entry["type"]
    for field in _REQUIRED[kind]:
        assert entry.get(field), f"{field}: This field is required."
    assert len(entry.get("name", "")) <= 512, "name: too long"
    key = _UNIQUE.get(kind, ("id",))
    others = [other for other in objects.values() if other["type"] == kind and other["id"] != entry["id"]]
    assert all(any(other.get(field) != entry.get(field) for field in key) for other in others), f"{key} already exists"
    if kind == "execution_environments":
        # validate_container_image_name
        assert re.fullmatch(r"([\w.-]+(:\d+)?/)?[a-z0-9][a-z0-9_./-]*(:\w[\w.-]*)?(@\w+:\w{32,})?", entry["image"])
    elif kind == "projects":
        _check_project(entry, objects)
    elif kind == "job_templates":
        # JobOptionsSerializer and JobTemplateSerializer
        assert entry["playbook"] in objects[entry["project"]]["playbooks"], "Playbook not found for project."
        assert entry.get("job_type", "run") in ("run", "check")
        assert isinstance(json.loads(entry.get("extra_vars", "{}")), dict)
    elif kind == "schedules":
        check_rrule(entry["rrule"])
        _check_launch(entry, objects)
    elif kind == "workflow_job_template_nodes" and entry["unified_job_template"]:
        _check_launch(entry, objects)


def _check_project(project, objects):
    """ProjectOptions.clean_scm_url and clean_credential."""
    assert urllib.parse.urlsplit(project["scm_url"]).scheme in ("", "ssh", "git", "http", "https", "file")
    if project.get("credential"):
        assert objects[project["credential"]]["kind"] == "scm", "Credential kind must be 'scm'."


def _check_launch(launch, objects):
    """LaunchConfigurationBaseSerializer.validate, and the template's _accept_or_ignore_job_kwargs."""
    template = objects[launch["unified_job_template"]]
    answers = dict(launch.get("extra_data", {}))
    for question in template.get("survey_spec", {}).get("spec", ()) if template.get("survey_enabled") else ():
        if question["variable"] in answers:
            _check_answer(question, answers.pop(question["variable"]))
        elif launch["type"] == "schedules":
            # The question's default does not count. A workflow's node is let off, since the workflow may answer.
            assert not question["required"], f"'{question['variable']}' value missing"
    assert not answers or template.get("ask_variables_on_launch"), f"Variables {list(answers)} are not allowed"
    for field in ("limit", "job_type"):
        if launch.get(field) not in (None, template.get(field)):
            assert template.get(f"ask_{field}_on_launch"), f"{field}: Field is not configured to prompt on launch."
    for number in template.get("credentials", ()):
        assert "ASK" not in objects[number]["inputs"].values(), "Saved launch configurations cannot provide passwords"


def _check_answer(question, answer):
    """SurveyJobTemplateMixin._survey_element_validation."""
    assert type(answer) is _ANSWERS[question["type"]], f"{question['variable']}: not of the question's type"
    if "choices" in question:
        assert answer in question["choices"], f"{question['variable']}: not one of the choices"
    else:
        size = len(answer) if isinstance(answer, str) else answer
        assert question.get("min", size) <= size <= question.get("max", size), f"{question['variable']}: out of range"


def check_survey(survey):
    """JobTemplateSurveySpec._validate_spec_data."""
    assert isinstance(survey["name"], str)
    assert isinstance(survey["description"], str)
    assert survey["spec"], "a survey needs a question"
    variables = [question["variable"] for question in survey["spec"]]
    assert len(set(variables)) == len(variables), "a variable is asked for twice"
    for question in survey["spec"]:
        assert isinstance(question["question_name"], str)
        assert isinstance(question["required"], bool)
        assert question["type"] in _ANSWERS
        assert all(type(question.get(key, 0)) is int for key in ("min", "max")), "min and max must be integers"
        if question["type"].startswith("multi"):
            assert all(isinstance(choice, str) for choice in question["choices"]), "choices must be text"
        if "default" in question:
            # AWX stores a default that is out of range, and then leaves it out of every job.
            _check_answer(question, question["default"])


def check_rrule(text):
    """SchedulePreviewSerializer.validate_rrule."""
    match = re.fullmatch(r"DTSTART(?:;TZID=([^:]+):(\w+)|:(\w+)Z) RRULE:(\S+)", text)
    assert match, "a schedule is one DTSTART with a zone, and one RRULE"
    zoneinfo.ZoneInfo(match.group(1) or "UTC")
    datetime.datetime.strptime(match.group(2) or match.group(3), "%Y%m%dT%H%M%S")
    rule = dict(part.split("=") for part in match.group(4).split(";"))
    assert int(rule.get("INTERVAL", 0)) > 0, "INTERVAL required"
    assert rule["FREQ"] in ("MINUTELY", "HOURLY", "DAILY", "WEEKLY", "MONTHLY", "YEARLY")
    assert not re.search(r"\d", rule.get("BYDAY", "")), "BYDAY cannot be numbered"
    assert int(rule.get("COUNT", 0)) <= 999
    assert not {"COUNT", "UNTIL"} <= set(rule)


def check_credential(credential, template, objects):
    """JobTemplateCredentialsList.is_valid_relation, and Credential.unique_hash."""
    for other in map(objects.get, template.get("credentials", ())):
        alike = other["credential_type"] == credential["credential_type"]
        same_vault = other["inputs"].get("vault_id") == credential["inputs"].get("vault_id")
        assert not (alike and same_vault), "Cannot assign multiple credentials of one type."
    kind = objects[credential["credential_type"]]["kind"]
    assert kind in ("ssh", "vault", "cloud", "net", "kubernetes"), f"Cannot assign a Credential of kind `{kind}`."


def find_playbooks():
    """could_be_playbook, for the two folders that hold this project's."""
    line = re.compile(r"(?m)^\s*-?\s*(hosts|(ansible\.builtin\.)?(include|import_playbook)):")
    paths = [*ROOT.glob("*.yml"), *ROOT.glob("playbooks/*.yml")]
    return [str(path.relative_to(ROOT)) for path in paths if line.search(path.read_text())]
