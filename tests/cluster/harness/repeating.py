"""A command that a user repeats on a test host, to see for how long Slurm does not answer."""

import itertools

from tests.cluster.harness.waiting import wait_until

# Each line has the exit status, when the command ended, and the first line of its output.
_LOOP = """
while sleep 0.2; do
    output=$({command} 2> /dev/null)
    echo "$? $(date +%s.%N) $output" | head -n 1
    [ ! -e {path}.enough ] || break
done > {path}.log
"""


class Repeated:
    """The command is repeated while the context is open. On exit, `outputs` has those of the successful calls."""

    def __init__(self, site, host, command):
        self._site, self._host, self._command, self._program = site, host, command, command.split()[0]
        self._path = f"/tmp/repeated-{self._program}"
        self._failures, self._answered_at, self.outputs = 0, [], []

    def __enter__(self):
        self._file("sh").write_text(_LOOP.format(command=self._command, path=self._path))
        unit = ("--collect", f"--unit=repeated-{self._program}", "--uid=admin")
        self._site.slurm("systemd-run", *unit, "sh", f"{self._path}.sh", host=self._host)
        return self

    def __exit__(self, *_):
        self._file("enough").touch()
        is_active = ("systemctl", "is-active", f"repeated-{self._program}")
        wait_until(lambda: self._site.hosts.attempt(self._host, *is_active).returncode, self._program)
        rows = [line.split(" ", 2) for line in self._file("log").read_text().splitlines()]
        self._answered_at = [float(time) for status, time, _ in rows if status == "0"]
        self.outputs = [output for status, _, output in rows if status == "0"]
        self._failures = len(rows) - len(self.outputs)

    def __str__(self):
        longest = max(later - earlier for earlier, later in itertools.pairwise(self._answered_at))
        calls = self._failures + len(self.outputs)
        return f"{self._program} did not answer for {longest:.1f} seconds; {self._failures} of {calls} calls failed"

    def _file(self, suffix):
        return self._site.hosts.root(self._host) / f"{self._path.lstrip('/')}.{suffix}"
