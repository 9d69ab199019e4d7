"""Checks this host's slurmrestd with the requests that a user would send."""

import contextlib
import http.client
import os
import re
from typing import Mapping, Tuple

from ..._waiting import wait_until
from ..conf.slurm_conf import read_slurm_conf
from .files import read_text
from .options import HostOptions
from .services import Service

_OWN_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_SHOWN_CHARACTERS = 400


def check_slurmrestd(service: Service, host: HostOptions) -> None:
    """slurmrestd must answer, and slurmctld must accept a token through it. The service must already be running."""
    if not wait_until(lambda: _get(host, "/", {})[0] or service.has_stopped(), host.timeout) or service.has_stopped():
        raise service.failure(f"does not answer on {host.rest_address}")
    path = os.path.join(host.config_dir, "slurm.conf")
    if "jwt" not in read_slurm_conf(path, read_text(path) or "").settings.get("authalttypes", ""):
        # The change that enabled JWT was rolled back.
        return
    token = host.runner().run(["scontrol", "token", f"lifespan={host.timeout}"], env={"SLURM_CONF": path})
    headers = {"X-SLURM-USER-NAME": "root", "X-SLURM-USER-TOKEN": token.strip().partition("=")[2]}
    status, body = _get(host, "/openapi/v3", headers)
    # Each release has different API versions, and SLURMRESTD_OPTIONS may disable the slurmctld API.
    paths = re.findall(r'"(/slurm/v[\d.]+/diag)/?"', body.replace("\\/", "/"))
    if status == http.client.OK and paths:
        status, body = _get(host, max(paths), headers)
    if status != http.client.OK:
        excerpt = " ".join(body.split())[-_SHOWN_CHARACTERS:]
        raise service.failure(f"gets no answer from slurmctld with a token from `scontrol token` ({status}: {excerpt})")


def _get(host: HostOptions, path: str, headers: Mapping[str, str]) -> Tuple[int, str]:
    """The status is 0 if there is no answer."""
    name, _, port = host.rest_address.rpartition(":")
    name = name.strip("[]")
    connection = http.client.HTTPConnection(_OWN_ADDRESS.get(name, name), int(port), timeout=host.timeout)
    try:
        with contextlib.closing(connection):
            connection.request("GET", path, headers={"Accept": "application/json", **headers})
            response = connection.getresponse()
            return response.status, response.read().decode("utf-8", "replace")
    except (OSError, http.client.HTTPException) as error:
        return 0, str(error)
