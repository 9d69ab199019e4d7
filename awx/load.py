"""Create or update this project, its templates, schedules and workflow in AWX. Nothing is ever deleted.

The token of a user who administers the organization is read from CONTROLLER_OAUTH_TOKEN.
"""

import argparse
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

    def require(self, kind: str, name: str) -> int:
        """The id of something that the site has made. Digits are an id."""
        found = self.find(f"{kind}/", **{"id" if name.isdigit() else "name": name})
        if found is None:
            raise LoadError(f'There is no "{name}" among the {kind} that this token can see. Create it in AWX first.')
        return int(found["id"])


class Loader:
    def __init__(self, api: Api, options: argparse.Namespace) -> None:
        self.api = api
        self.options = options
        self.changes = 0
        # Looked up before anything is written, so that a wrong name leaves AWX as it was.
        self.organization = api.require("organizations", options.organization)
        self.inventory = api.require("inventories", options.inventory)
        self.credentials = [api.require("credentials", name) for name in options.credential]
        self.scm_credential = options.scm_credential and api.require("credentials", options.scm_credential)

    def load(self, objects: dict[str, Any]) -> None:
        project = self._project()
        templates = {entry["name"]: self._job_template(entry, project) for entry in objects["job_templates"]}
        for entry in objects["workflows"]:
            self._workflow(entry, templates)

    def _project(self) -> int:
        options = self.options
        named = {"name": options.name, "organization": self.organization}
        image = self._ensure("execution_environments/", named, {"image": options.image})
        fields = {"scm_type": "git", "scm_url": options.scm_url, "scm_branch": options.scm_branch}
        fields["default_environment"] = image["id"]
        if self.scm_credential:
            fields["credential"] = self.scm_credential
        path = f"projects/{self._ensure('projects/', named, fields)['id']}/"
        # AWX refuses a template whose playbook it has not seen, so the checkout must be up to date.
        update = self.api.call("POST", f"{path}update/", {})["id"]
        deadline = time.monotonic() + _SYNC_SECONDS
        while not (job := self.api.call("GET", f"project_updates/{update}/"))["finished"]:
            if time.monotonic() > deadline:
                break
            time.sleep(1)
        if job["status"] != "successful":
            raise LoadError(
                f"AWX has not fetched {options.scm_url}: its job {update} is {job['status']}. "
                "Read that job's output, check --scm-url and --scm-credential, and run this again."
            )
        return int(job["project"])

    def _job_template(self, entry: dict[str, Any], project: int) -> int:
        fields = {"inventory": self.inventory, "project": project}
        template = self._template("job_templates/", entry, {"organization": self.organization}, fields)
        for credential in self.credentials:
            self._link(f"job_templates/{template}/credentials/", credential, f"a credential of {entry['name']}")
        for schedule in entry.get("schedules", ()):
            key = {"name": schedule["name"], "unified_job_template": template}
            self._ensure("schedules/", key, {"rrule": schedule["rrule"].format(timezone=self.options.timezone)})
        return template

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
    add = parser.add_argument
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
    add("--api", default="/api/v2/", help="the API's path (%(default)s)")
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
    api = Api(f"{options.url.rstrip('/')}/{options.api.strip('/')}/", os.environ["CONTROLLER_OAUTH_TOKEN"].strip())
    try:
        loader = Loader(api, options)
        loader.load(yaml.safe_load(OBJECTS.read_text(encoding="utf-8")))
    except LoadError as error:
        sys.exit(str(error))
    print(f"AWX is up to date after {loader.changes} changes.")


if __name__ == "__main__":
    main()
