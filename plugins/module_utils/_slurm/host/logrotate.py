"""Rotation of the daemons' logs."""

import fnmatch
import glob
import os
import re
from typing import List, Optional

from .changes import HostChange, file_changes
from .files import HEADER, read_text

_LOGROTATE = "/etc/logrotate.d"


def logrotate_changes(daemon: str, log_file: Optional[str]) -> List[HostChange]:
    """logrotate refuses a log that is listed twice, and Debian's packages already list the usual logs."""
    path = f"{_LOGROTATE}/hpcops-{daemon}"
    others = [other for other in glob.glob(f"{_LOGROTATE}/*") if other != path and os.path.isfile(other)]
    headings = re.sub(r"(?s)#[^\n]*|\{.*?\}", " ", "\n".join(read_text(other) or "" for other in others))
    patterns = re.findall(r'/[^\s"]+', headings)
    if not log_file or not os.path.isdir(_LOGROTATE) or any(fnmatch.fnmatch(log_file, word) for word in patterns):
        return []
    # SIGUSR2 only reopens the log. SIGHUP would also load whatever is in slurm.conf at the time.
    text = (
        f'{HEADER}\n"{log_file}" {{\n  weekly\n  rotate 12\n  compress\n  delaycompress\n  missingok\n  notifempty\n'
        f"  nocreate\n  postrotate\n    systemctl kill --kill-who=main -s USR2 {daemon} || true\n  endscript\n}}\n"
    )
    return file_changes(path, text)
