"""Create or update this project, its templates, schedules and workflow in AWX or AAP. Nothing is ever deleted.

The token of a user who administers the organization is read from CONTROLLER_OAUTH_TOKEN.
"""

import argparse
import functools
import json
import os
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
import zoneinfo
from pathlib import Path
from typing import Any

import yaml

OBJECTS = Path(__file__).with_name("objects.yml")
_SYNC_SECONDS = 600
_JOB_CREDENTIAL_KINDS = ("ssh", "vault", "cloud", "net", "kubernetes")


class LoadError(Exception):
    """Ends the program with its message."""


class Api:
    def __init__(self, url: str, token: str) -> None:
        self._url = url
        self._token = token

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        url = self._url + path + ("?" + urllib.parse.urlencode(query) if query else "")
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json", "Accept": "application/json"}
        request = urllib.request.Request(url, data, headers, method=method)
        # Not a plain header, which would follow a redirect to any other host.
        request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            with urllib.request.urlopen(request, timeout=60) as response:
                return json.loads(response.read() or "{}")
        except urllib.error.HTTPError as error:
            hint = " Check CONTROLLER_OAUTH_TOKEN." if error.code in (401, 403) else ""
            detail = error.read(500).decode(errors="replace")
            raise LoadError(f"AWX refused {method} {url} with status {error.code}: {detail}{hint}") from error
        except (OSError, ValueError) as error:
            raise LoadError(f"{url} did not answer as AWX does: {error}. Check --url.") from error

    def find(self, path: str, **query: Any) -> dict[str, Any] | None:
        results = self.call("GET", path, **query)["results"]
        if len(results) > 1:
            raise LoadError(f"AWX has several {path.strip('/')} that match {query}. Give the id in place of the name.")
        return results[0] if results else None

    def require(self, kind: str, name: str) -> dict[str, Any]:
        """Something that the site has made. Digits are an id."""
        found = self.find(f"{kind}/", **{"id" if name.isdigit() else "name": name})
        if found is None:
            raise LoadError(f'There is no "{name}" among the {kind} that this token can see. Create it in AWX first.')
        return found


def find_api(url: str, token: str) -> str:
    """From AAP 2.5, /api/ is a gateway's, which lists the services behind it."""
    root = Api(f"{url}/", token).call("GET", "api/")
    if isinstance(root, dict) and "controller" in root.get("apis", ()):
        return "api/controller/v2"
    if isinstance(root, dict) and "current_version" in root:
        return "api/v2"
    raise LoadError(f"{url} is neither AWX nor a gateway with an automation controller. Check --url, or give --api.")


def job_credentials(api: Api, names: list[str]) -> dict[tuple[int, str], dict[str, Any]]:
    """By the slot that each takes in a template."""
    slots: dict[tuple[int, str], dict[str, Any]] = {}
    for name in names:
        credential = api.require("credentials", name)
        kind = api.call("GET", f"credential_types/{credential['credential_type']}/")["kind"]
        if kind not in _JOB_CREDENTIAL_KINDS:
            way_out = "Give it with --scm-credential" if kind == "scm" else "Leave it out"
            raise LoadError(f'The credential "{name}" is of the kind {kind}, which a template cannot have. {way_out}.')
        for field in ("password", "ssh_key_unlock", "become_password", "vault_password"):
            if kind in ("ssh", "vault") and credential["inputs"].get(field) == "ASK":
                raise LoadError(
                    f'The credential "{name}" prompts for its {field} on launch, which AWX allows in no schedule or '
                    "workflow. Store it in the credential."
                )
        other = slots.setdefault(_slot(credential), credential)
        if other["id"] != credential["id"]:
            raise LoadError(
                f'The credentials "{other["name"]}" and "{name}" are of one type, and a template takes one of each '
                "type and Vault id. Leave one out."
            )
    return slots


def _slot(credential: dict[str, Any]) -> tuple[int, str]:
    vault_id = credential["inputs"].get("vault_id", "") if credential["kind"] == "vault" else ""
    return credential["credential_type"], vault_id


class Loader:
    def __init__(self, api: Api, options: argparse.Namespace) -> None:
        self.api = api
        self.options = options
        self.changes = 0
        # Looked up before anything is written, so that a wrong name leaves AWX as it was.
        self.organization = api.require("organizations", options.organization)["id"]
        self.inventory = api.require("inventories", options.inventory)["id"]
        self.credentials = job_credentials(api, options.credential)
        self.scm_credential = options.scm_credential and api.require("credentials", options.scm_credential)
        if self.scm_credential and self.scm_credential["kind"] != "scm":
            raise LoadError(f'--scm-credential is "{options.scm_credential}". Give one of the type Source Control.')
        image = api.find("execution_environments/", name=options.name)
        if image and image["organization"] != self.organization:
            raise LoadError(
                f'The name of an execution environment is unique in all of AWX, and "{options.name}" is global or '
                "belongs to another organization. Give another --name."
            )

    def load(self, objects: dict[str, Any]) -> None:
        project = self._project({entry["playbook"] for entry in objects["job_templates"]})
        templates = {entry["name"]: self._job_template(entry, project) for entry in objects["job_templates"]}
        for entry in objects["workflows"]:
            self._workflow(entry, templates)

    def _project(self, playbooks: set[str]) -> int:
        options = self.options
        named = {"name": options.name, "organization": self.organization}
        image = self._ensure("execution_environments/", named, {"image": options.image})
        fields = {"scm_type": "git", "scm_url": options.scm_url, "scm_branch": options.scm_branch}
        fields["default_environment"] = image["id"]
        if self.scm_credential:
            fields["credential"] = self.scm_credential["id"]
        project = self._ensure("projects/", named, fields)
        path = f"projects/{project['id']}/"

        def missing() -> set[str]:
            return playbooks - set(self.api.call("GET", f"{path}playbooks/"))

        # AWX refuses a template whose playbook it has not seen. But a sync moves jobs to the branch's newest commit,
        # so a run with nothing else to do starts none.
        if self.changes or project["status"] != "successful" or missing():
            self._sync(path)
            if absent := missing():
                raise LoadError(f"{options.scm_url} has no {min(absent)}. Check --scm-url and --scm-branch.")
        return int(project["id"])

    def _sync(self, project: str) -> None:
        update = self.api.call("POST", f"{project}update/", {})["id"]
        deadline = time.monotonic() + _SYNC_SECONDS
        while not (job := self.api.call("GET", f"project_updates/{update}/"))["finished"]:
            if time.monotonic() > deadline:
                break
            time.sleep(1)
        if job["status"] != "successful":
            raise LoadError(
                f"AWX has not fetched {self.options.scm_url}: its job {update} is {job['status']}. "
                "Read that job's output, check --scm-url and --scm-credential, and run this again."
            )
        self._note(f"Fetched {self.options.scm_url}")

    def _job_template(self, entry: dict[str, Any], project: int) -> int:
        fields = {"inventory": self.inventory, "project": project}
        template = self._template("job_templates/", entry, {"organization": self.organization}, fields)
        self._credentials(f"job_templates/{template}/credentials/", entry["name"])
        for schedule in entry.get("schedules", ()):
            key = {"name": schedule["name"], "unified_job_template": template}
            rrule = schedule["rrule"].format(timezone=self.options.timezone)
            self._ensure("schedules/", key, {**schedule, "rrule": rrule})
        return template

    def _credentials(self, path: str, template: str) -> None:
        present = {_slot(other): other for other in self.api.call("GET", path, page_size=200)["results"]}
        for slot, credential in self.credentials.items():
            if slot in present and present[slot]["id"] != credential["id"]:
                self.api.call("POST", path, {"id": present[slot]["id"], "disassociate": True})
                self._note(f"Took the credential {present[slot]['name']} off {template}")
            self._link(path, credential["id"], f"the credential {credential['name']} to {template}")

    def _workflow(self, entry: dict[str, Any], templates: dict[str, int]) -> None:
        workflow = self._template("workflow_job_templates/", entry, {"organization": self.organization}, {})
        previous = None
        for step in entry["steps"]:
            key = {"identifier": step["identifier"], "workflow_job_template": workflow}
            fields = {"unified_job_template": templates[step["job_template"]]} if "job_template" in step else {}
            node = self._ensure("workflow_job_template_nodes/", key, fields)
            path = f"workflow_job_template_nodes/{node['id']}/"
            if "approval" in step and node["unified_job_template"]:
                approval = f"workflow_approval_templates/{node['unified_job_template']}/"
                self._update(approval, self.api.call("GET", approval), step["approval"], "the approval")
            elif "approval" in step:
                self.api.call("POST", f"{path}create_approval_template/", step["approval"])
                self._note("Created the approval")
            if previous:
                self._link(f"{previous}success_nodes/", node["id"], f"the way to the step {step['identifier']}")
            previous = path

    def _template(self, kind: str, entry: dict[str, Any], scope: dict[str, Any], more: dict[str, Any]) -> int:
        name = f"{self.options.name}: {entry['name']}"
        fields = {key: value for key, value in entry.items() if key not in ("name", "survey", "schedules", "steps")}
        if "extra_vars" in fields:
            fields["extra_vars"] = json.dumps(fields["extra_vars"])
        template: int = self._ensure(kind, {"name": name, **scope}, {**fields, **more, "survey_enabled": True})["id"]
        questions = [{"required": False, "question_description": "", **question} for question in entry["survey"]]
        survey = {"name": name, "description": entry["description"], "spec": questions}
        if self.api.call("GET", f"{kind}{template}/survey_spec/") != survey:
            self.api.call("POST", f"{kind}{template}/survey_spec/", survey)
            self._note(f"Set the survey of {name}")
        return template

    def _ensure(self, kind: str, key: dict[str, Any], fields: dict[str, Any]) -> dict[str, Any]:
        label = f"{kind.replace('_', ' ')[:-2]} {next(iter(key.values()))}"
        found = self.api.find(kind, **key)
        if found is not None:
            return self._update(f"{kind}{found['id']}/", found, fields, label)
        created: dict[str, Any] = self.api.call("POST", kind, {**key, **fields})
        self._note(f"Created {label}")
        return created

    def _update(self, path: str, found: dict[str, Any], fields: dict[str, Any], label: str) -> dict[str, Any]:
        differing = {key: value for key, value in fields.items() if found.get(key) != value}
        if differing:
            found = self.api.call("PATCH", path, differing)
            self._note(f"Updated {label}: {', '.join(differing)}")
        return found

    def _link(self, path: str, target: int, label: str) -> None:
        if self.api.find(path, id=target) is None:
            self.api.call("POST", path, {"id": target})
            self._note(f"Added {label}")

    def _note(self, change: str) -> None:
        self.changes += 1
        print(change, flush=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    # AWX strips what it stores, and would not find it again by the unstripped text.
    add = functools.partial(parser.add_argument, type=str.strip)
    add("--url", required=True, help="AWX's address, such as https://awx.example.org")
    add("--scm-url", required=True, help="the git address of your copy of this project")
    add("--image", required=True, help="the image built from awx/execution-environment.yml")
    add("--inventory", required=True, help="the cluster's inventory in AWX")
    add("--credential", required=True, action="append", help="the machine credential; repeat it for Vault and others")
    add("--organization", default="Default", help="(%(default)s)")
    add("--name", default="HPC", help="the project's name, which begins each template's name (%(default)s)")
    add("--scm-branch", default="", help="a branch, tag or commit")
    add("--scm-credential", help="the credential for a private repository")
    add("--timezone", default="UTC", help="the schedules' time zone (%(default)s)")
    add("--api", help="the API's path, where it is neither /api/v2/ nor /api/controller/v2/")
    options = parser.parse_args()
    if not options.url.startswith(("https://", "http://")):
        parser.error(f"--url is {options.url}. Begin it with https://.")
    if options.timezone not in {"UTC", *zoneinfo.available_timezones()}:
        parser.error(f"--timezone is {options.timezone}. Give a name such as Europe/Berlin.")
    if not os.environ.get("CONTROLLER_OAUTH_TOKEN", "").strip():
        parser.error("CONTROLLER_OAUTH_TOKEN is not set. Create a token with the scope Write in AWX.")
    return options


def main() -> None:
    options = parse_options()
    url, token = options.url.rstrip("/"), os.environ["CONTROLLER_OAUTH_TOKEN"].strip()
    try:
        path = (options.api or find_api(url, token)).strip("/")
        loader = Loader(Api(f"{url}/{path}/", token), options)
        loader.load(yaml.safe_load(OBJECTS.read_text(encoding="utf-8")))
    except LoadError as error:
        sys.exit(str(error))
    print(f"AWX is up to date after {loader.changes} changes.")


if __name__ == "__main__":
    main()
