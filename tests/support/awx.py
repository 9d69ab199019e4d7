"""A stand-in for the part of AWX's API that awx/load.py uses. Its rules are in awx_rules.py."""

import contextlib
import itertools
import json
import threading
import urllib.parse
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.support import awx_rules as rules

TOKEN = "token-for-tests"
# What /api/ answers, and where the objects are.
PRODUCTS = {
    "AWX": ({"description": "AWX REST API", "current_version": "/api/v2/"}, "/api/v2/"),
    "AAP 2.5": (
        {"description": "AAP gateway REST API", "apis": {"gateway": "/api/gateway/", "controller": "/api/controller/"}},
        "/api/controller/v2/",
    ),
}


class Awx:
    def __init__(self, product):
        self.url = None
        self.root, self.prefix = PRODUCTS[product]
        self.objects = {}  # by id; each has a `type`
        self.writes = []
        self.sync_status = "successful"
        self.repository = rules.find_playbooks()
        self._ids = itertools.count(1)
        self._credential_types = {kind: self.add("credential_types", kind=kind) for kind in ("ssh", "vault", "scm")}
        self.add("organizations", name="Default")
        self.add("inventories", name="Lab")
        self.add_credential("Lab SSH", "ssh")

    def add(self, kind, /, **fields):
        """Something that the site or AWX itself has made. Returns its id."""
        number = next(self._ids)
        self.objects[number] = {"id": number, "type": kind, **fields}
        return number

    def add_credential(self, name, kind, **inputs):
        return self.add(
            "credentials", name=name, kind=kind, credential_type=self._credential_types[kind], inputs=inputs
        )

    def all(self, kind):
        return [entry for entry in self.objects.values() if entry["type"] == kind]

    def answer(self, method, path, query, body):
        """None is an answer with no body."""
        kind, number, relation = [*path, None, None][:3]
        if method != "GET":
            self.writes.append(path)
        if number is None:
            return _page(self.all(kind), query) if method == "GET" else self._create(kind, body)
        entry = self.objects[int(number)]
        assert entry["type"] == kind
        if relation:
            return self._related(method, entry, relation, query, body)
        return entry if method == "GET" else self._save(entry, body)

    def _related(self, method, entry, relation, query, body):
        if method == "GET":
            if relation in ("survey_spec", "playbooks"):
                return entry.get(relation, {})
            return _page([self.objects[number] for number in entry.get(relation, ())], query)
        if relation == "update":
            entry["status"] = self.sync_status
            if self.sync_status == "successful":
                entry["playbooks"] = list(self.repository)
            return self.objects[self.add("project_updates", project=entry["id"], finished=1, status=self.sync_status)]
        if relation == "create_approval_template":
            approval = self._create("workflow_approval_templates", body)
            entry["unified_job_template"] = approval["id"]
            return approval
        if relation == "survey_spec":
            rules.check_survey(body)
            entry[relation] = body
        elif body.get("disassociate"):
            entry[relation].remove(body["id"])
        else:
            assert relation in ("credentials", "success_nodes")
            if relation == "credentials":
                rules.check_credential(self.objects[body["id"]], entry, self.objects)
            entry.setdefault(relation, []).append(body["id"])
        return None

    def _create(self, kind, fields):
        blank = {"status": "pending", "playbooks": []} if kind == "projects" else {"unified_job_template": None}
        return self._save({"id": next(self._ids), "type": kind, **blank}, fields)

    def _save(self, entry, fields):
        if entry["type"] == "job_templates":
            # Its organization is read-only, and is its project's.
            project = self.objects[fields.get("project", entry.get("project"))]
            entry = {**entry, "organization": project["organization"]}
            fields = {key: value for key, value in fields.items() if key != "organization"}
        assert set(fields) <= rules.FIELDS[entry["type"]], "unknown field"
        entry = {**entry, **{key: value.strip() if isinstance(value, str) else value for key, value in fields.items()}}
        rules.check_object(entry, self.objects)
        self.objects[entry["id"]] = entry
        return entry


def _page(entries, query):
    size = int(query.pop("page_size", 25))
    found = [entry for entry in entries if all(str(entry.get(key)) == value for key, value in query.items())]
    return {"results": found[:size]}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, answer = self._answer()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(b"" if answer is None else json.dumps(answer).encode())

    do_POST = do_PATCH = do_GET  # noqa: N815

    def _answer(self):
        awx, url = self.server.awx, urllib.parse.urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        if url.path == "/api/":
            return 200, awx.root
        if not url.path.startswith(awx.prefix):
            return 404, {"detail": "The requested resource could not be found."}
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {"detail": "Authentication credentials were not provided."}
        path = url.path.removeprefix(awx.prefix).split("/")[:-1]
        try:
            return 200, awx.answer(self.command, path, dict(urllib.parse.parse_qsl(url.query)), body)
        except (AssertionError, KeyError, TypeError, ValueError) as error:
            return 400, {"error": repr(error)}

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(product="AWX"):
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.awx = Awx(product)
        server.awx.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02})
        thread.start()
        try:
            yield server.awx
        finally:
            server.shutdown()
            thread.join()
