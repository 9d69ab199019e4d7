"""Sanitizes the site's files for a trial slurmctld: no outside connections, no site programs and no secrets."""

import os
import re
import stat
from typing import Dict, Iterable, List, Mapping, NamedTuple, Optional, Tuple

from ..._hostlist import expand
from ..conf.includes import inlined
from ..conf.lines import Line, read_lines, written
from ..conf.secrets import is_secret
from ..host.files import read_text
from ..host.managed_file import ManagedFile, Texts

# Settings that reach a database, another controller or a secret, run a script, or depend on such a setting.
OMITTED_KEYS = re.compile(
    r"accounting\w*|jobcomp\w*|slurmctld(host|addr|port|syslogdebug)|control(machine|addr)|backup(controller|addr)"
    r"|auth(type|alt\w*)|credtype|priorityweighttres|slurmschedlog\w*|tls\w*|cert(mgr|gen)\w*|jobcredential\w*"
    r"|burstbuffertype|clifilterplugins|jobsubmitplugins"
)
# The omitted settings that a slurmctld can have if it gets a cache of the accounts.
ACCOUNTING_KEYS = re.compile(r"accountingstorage(type|enforce|tres)|accountingstoreflags|priorityweighttres")
ACCOUNTING_PARTITION_KEYS = ("qos", "allowqos", "denyqos", "allowaccounts", "denyaccounts", "tresbillingweights")
_HOOK = re.compile(r"\w*prog|\w*program|(pro|epi)logslurmctld|resv(pro|epi)log")
# A daemon may need these files to start. No other protected file is copied into a trial.
_NEEDED_TO_START = re.compile(
    r"(acct_gather|helpers|job_container|mpi|namespace|oci|resources|topology)\.(conf|yaml)|job_submit\.lua"
)
_MAX_DBD_MESSAGES = 100_000_000
SPANK_FILE = "plugstack.conf"
_PAIR = re.compile(r'\b(\w+)([ \t]*=[ \t]*)("[^"\n]*"|\S+)')

Pairs = List[Tuple[str, str]]


def beside_slurm_conf(folder: str, texts: Texts, files: Iterable[ManagedFile]) -> Dict[str, Optional[str]]:
    """Return the `texts` that Slurm may read from `folder`, with their included files inlined."""
    secret = {file.name for file in files if file.secret and not _NEEDED_TO_START.fullmatch(file.name)}
    beside = {name: text for name, text in texts.items() if os.sep not in name and name not in secret}
    for name in (name for name, text in beside.items() if text and name.endswith(".conf") and name != SPANK_FILE):
        text = inlined(folder, texts, name)
        beside[name] = text if name == "slurm.conf" else _PAIR.sub(_without_secret, text)
    return beside


class Edits(NamedTuple):
    """How a trial's slurm.conf differs from the site's, apart from what every trial omits."""

    settings: Mapping[str, str] = {}  # by lower-case key; an empty value removes the setting
    node_keys: Mapping[str, str] = {}  # the same for every NodeName line
    is_frozen: bool = False  # start no job and mark no node down, to show only the effect of the files
    only_nodes: bool = False  # keep only the NodeName lines
    has_accounts: bool = False  # keep the settings that need accounts, QOS or TRES


def trial_files(folder: str, files: Texts, edits: Edits) -> Dict[str, str]:
    """Return the trial's files. `files` are the new files for `folder`, with None for a removed file."""
    site = read_lines(os.path.join(folder, "slurm.conf"), files["slurm.conf"] or "").lines
    settings = dict(edits.settings)
    if edits.only_nodes:
        site = [line._replace(pairs=_without_gres(line.pairs)) for line in site if line.key == "nodename"]
    if edits.is_frozen:
        # If an option is given twice, Slurm uses the first value.
        given = [line.value for line in site if line.key == "schedulerparameters"][-1:]
        settings.update(slurmdtimeout="0", schedulerparameters=",".join(["sched_interval=-1,bf_interval=-1", *given]))
    if edits.has_accounts:
        # Nothing listens there, so slurmctld uses its cache. Its messages to slurmdbd pile up meanwhile.
        settings.setdefault("accountingstoragehost", "127.0.0.1")
        settings.update(maxdbdmsgs=str(_MAX_DBD_MESSAGES))
    kept = [_sanitized(line, edits) for line in site if line.key not in settings and not _is_omitted(line.key, edits)]
    slurm_conf = as_text([*([pair] for pair in settings.items() if pair[1]), *kept])
    texts = {**_other_config_files(folder), **files, "slurm.conf": slurm_conf}
    return {name: text for name, text in texts.items() if text is not None}


def as_text(lines: Iterable[Pairs]) -> str:
    return "".join(" ".join(f"{key}={written(value)}" for key, value in pairs) + "\n" for pairs in lines if pairs)


def settings_text(settings: Mapping[str, str]) -> str:
    return as_text([pair] for pair in settings.items())


def _is_omitted(key: str, edits: Edits) -> bool:
    return bool(OMITTED_KEYS.fullmatch(key)) and not (edits.has_accounts and ACCOUNTING_KEYS.fullmatch(key))


def _sanitized(line: Line, edits: Edits) -> Pairs:
    if line.key == "partitionname":
        return [pair for pair in line.pairs if edits.has_accounts or pair[0].lower() not in ACCOUNTING_PARTITION_KEYS]
    if line.key == "nodename":
        own = {"bcastaddr": "", **edits.node_keys}
        if line.value.upper() != "DEFAULT":
            # Without a network, each name lookup would take seconds to fail.
            own["nodeaddr"] = ",".join(["127.0.0.1"] * len(expand(line.value)))
        kept = (pair for pair in line.pairs if pair[0].lower() not in own)
        return [*kept, *(pair for pair in own.items() if pair[1])]
    if line.key == "communicationparameters":
        # These options bind to the host's own address, which the trial does not have.
        words = [word for word in line.value.split(",") if not word.lower().endswith("inaddrany")]
        return [(line.key, ",".join(words))] if words else []
    return [(key, "/bin/true" if _HOOK.fullmatch(key.lower()) else value) for key, value in line.pairs]


def _without_gres(pairs: Pairs) -> Pairs:
    return [pair for pair in pairs if pair[0].lower() not in ("gres", "corespeccount", "cpuspeclist", "memspeclimit")]


def _other_config_files(folder: str) -> Dict[str, str]:
    """Read the folder's other files, such as topology.conf, so that they are checked with the managed files."""
    texts = {}
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        path = os.path.join(folder, name)
        readable = name.endswith((".conf", ".yaml", ".lua")) and os.path.isfile(path) and os.access(path, os.R_OK)
        if readable and (os.stat(path).st_mode & stat.S_IROTH or _NEEDED_TO_START.fullmatch(name)):
            text = read_text(path) or ""
            texts[name] = text if name.endswith(".lua") else _PAIR.sub(_without_secret, text)
    return texts


def _without_secret(pair: "re.Match[str]") -> str:
    key, equals, value = pair.groups()
    if not is_secret(key, value):
        return pair.group()
    return key + equals + ("http://localhost" if "://" in value else "hidden")
