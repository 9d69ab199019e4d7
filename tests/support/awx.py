"""A stand-in for the part of AWX's API that awx/load.py uses. It refuses what AWX 24.6 is known to refuse."""

import contextlib
import itertools
import json
import re
import threading
import urllib.parse
import zoneinfo
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.support.paths import ROOT

TOKEN = "token-for-tests"
_TEMPLATE = {"name", "description", "organization", "extra_vars", "survey_enabled", "limit", "allow_simultaneous"}
_ASKS = {"ask_limit_on_launch", "ask_job_type_on_launch"}
# AWX drops a field that it does not know without a word, so here that is an error.
_FIELDS = {
    "execution_environments": {"name", "organization", "image"},
    "projects": {"name", "organization", "scm_type", "scm_url", "scm_branch", "credential", "default_environment"},
    "job_templates": {*_TEMPLATE, *_ASKS, "inventory", "project", "playbook", "job_type", "diff_mode"},
    "workflow_job_templates": _TEMPLATE,
    "workflow_job_template_nodes": {"identifier", "workflow_job_template", "unified_job_template"},
    "workflow_approval_templates": {"name", "description", "timeout"},
    "schedules": {"name", "unified_job_template", "rrule"},
}
_ANSWERS = {"text": str, "textarea": str, "password": str, "multiplechoice": str, "multiselect": str}
_ANSWERS |= {"integer": int, "float": float}


def check_survey(survey):
    assert isinstance(survey["name"], str)
    assert isinstance(survey["description"], str)
    assert survey["spec"], "a survey needs a question"
    variables = [question["variable"] for question in survey["spec"]]
    assert len(set(variables)) == len(variables), "a variable is asked for twice"
    for question in survey["spec"]:
        assert isinstance(question["question_name"], str)
        assert isinstance(question["required"], bool)
        kind = _ANSWERS[question["type"]]
        assert type(question.get("default", kind())) is kind, "a default must be of the question's type"
        assert all(type(question.get(key, 0)) is int for key in ("min", "max")), "min and max must be integers"
        if question["type"].startswith("multi"):
            assert all(isinstance(choice, str) for choice in question["choices"]), "choices must be text"
            assert question.get("default", question["choices"][0]) in question["choices"]


def check_rrule(text):
    match = re.fullmatch(r"DTSTART(?:;TZID=([^:]+):\d{8}T\d{6}|:\d{8}T\d{6}Z) RRULE:(\S+)", text)
    assert match, "a schedule is one DTSTART with a zone, and one RRULE"
    zoneinfo.ZoneInfo(match.group(1) or "UTC")
    rule = dict(part.split("=") for part in match.group(2).split(";"))
    assert int(rule["INTERVAL"]) > 0
    assert rule["FREQ"] in ("MINUTELY", "HOURLY", "DAILY", "WEEKLY", "MONTHLY", "YEARLY")
    assert not re.search(r"\d", rule.get("BYDAY", "")), "BYDAY cannot be numbered"
    assert int(rule.get("COUNT", 0)) <= 999
    assert not {"COUNT", "UNTIL"} <= set(rule)


def check_playbook(path):
    *folders, name = path.split("/")
    assert name.endswith((".yml", ".yaml"))
    assert not any(part in ("roles", "tasks", "group_vars", "host_vars") or part[0] == "." for part in folders)
    assert re.search(r"(?m)^\s*-?\s*(hosts|include|(ansible\.builtin\.)?import_playbook):", (ROOT / path).read_text())


class Awx:
    def __init__(self):
        self.url = None
        self.objects = {}  # by id; each has a `kind`
        self.writes = []
        self.sync_status = "successful"
        self._ids = itertools.count(1)
        for kind, name in (("organizations", "Default"), ("inventories", "Lab"), ("credentials", "Lab SSH")):
            self._create(kind, {"name": name})

    def all(self, kind):
        return [entry for entry in self.objects.values() if entry["kind"] == kind]

    def answer(self, method, path, query, body):
        kind, number, relation = [*path, None, None][:3]
        if method != "GET" and relation != "update":
            self.writes.append(path)
        if number is None:
            return _page(self.all(kind), query) if method == "GET" else self._create(kind, body)
        entry = self.objects[int(number)]
        assert entry["kind"] == kind
        if relation:
            return self._related(method, entry, relation, query, body)
        return entry if method == "GET" else self._set(entry, body)

    def _related(self, method, entry, relation, query, body):
        if relation == "update":
            entry["synced"] = self.sync_status == "successful"
            return self._create("project_updates", {"project": entry["id"], "finished": 1, "status": self.sync_status})
        if relation == "create_approval_template":
            approval = self._create("workflow_approval_templates", body)
            entry["unified_job_template"] = approval["id"]
            return approval
        if relation == "survey_spec":
            if method == "POST":
                check_survey(body)
                entry[relation] = body
            return entry.get(relation, {})
        assert relation in ("credentials", "success_nodes")
        linked = entry.setdefault(relation, [])
        if method == "POST":
            linked.append(body["id"])
        return _page([self.objects[number] for number in linked], query)

    def _create(self, kind, fields):
        entry = self._set({"id": next(self._ids), "kind": kind, "unified_job_template": None}, fields)
        self.objects[entry["id"]] = entry
        return entry

    def _set(self, entry, fields):
        assert set(fields) <= _FIELDS.get(entry["kind"], set(fields)), "unknown field"
        assert isinstance(fields.get("extra_vars", ""), str)
        entry.update(fields)
        if "rrule" in fields:
            check_rrule(fields["rrule"])
        if "playbook" in fields:
            assert self.objects[entry["project"]].get("synced"), "Playbook not found for project."
            check_playbook(fields["playbook"])
        return entry


def _page(entries, query):
    return {"results": [entry for entry in entries if all(str(entry.get(k)) == value for k, value in query.items())]}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urllib.parse.urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            status, answer = 401, {"detail": "Authentication credentials were not provided."}
        else:
            try:
                path = url.path.removeprefix("/api/v2/").split("/")[:-1]
                status, answer = (
                    200,
                    self.server.awx.answer(self.command, path, dict(urllib.parse.parse_qsl(url.query)), body),
                )
            except (AssertionError, KeyError, OSError) as error:
                status, answer = 400, {"error": repr(error)}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_PATCH = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving():
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.awx = Awx()
        server.awx.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02})
        thread.start()
        try:
            yield server.awx
        finally:
            server.shutdown()
            thread.join()
