"""Starts a Python program by forking a process that has already imported its libraries.

Each fork of ansible-playbook gets a temporary folder of its own, as a real run does, since the collection keeps a run's
secrets and progress there. Only Ansible's cache of packed modules is shared, so that each module is packed once.
"""

import atexit
import collections
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Against a hang. Beside other tests, the first run on the emulated machine can take 20 minutes.
TIMEOUT = 2400
_idle = collections.defaultdict(list)


def run(imported, argv, *, cwd, env, stdin="", joined=False):
    """`python ARGV`, for a script or `-m NAME`. `joined` sends the errors to the output.

    What Python and the module `imported` read as they load, they read from the `cwd` and `env` of the first call.
    """
    try:
        server = _idle[imported].pop()
    except IndexError:
        # It ends with its input, and so with the tests.
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        server = subprocess.Popen([sys.executable, __file__, imported], cwd=cwd, env=env, **pipes)
    with tempfile.TemporaryDirectory() as folder:
        given, output, errors = (Path(folder, name) for name in ("stdin", "stdout", "stderr"))
        for path, text in ((given, stdin), (output, ""), (errors, "")):
            path.write_text(text, encoding="utf-8")
        request = [argv, [given, output, output if joined else errors], cwd, env, folder]
        server.stdin.write(json.dumps(request, default=str).encode() + b"\n")
        server.stdin.flush()
        status = int(server.stdout.readline())
        _idle[imported].append(server)
        return subprocess.CompletedProcess(
            argv, status, *(path.read_text(encoding="utf-8", errors="replace") for path in (output, errors))
        )


def _use_own_ansible_folder(folder):
    constants = sys.modules.get("ansible.constants")
    if constants:
        packed_modules = Path(constants.DEFAULT_LOCAL_TMP, "ansiballz_cache")
        packed_modules.mkdir(exist_ok=True)
        constants.DEFAULT_LOCAL_TMP = tempfile.mkdtemp(prefix="ansible-local-", dir=folder)
        Path(constants.DEFAULT_LOCAL_TMP, packed_modules.name).symlink_to(packed_modules)


def _become(argv, streams, cwd, env, folder):
    _use_own_ansible_folder(folder)
    for number, path in enumerate(streams):
        opened = os.open(path, os.O_RDWR | os.O_APPEND)
        os.dup2(opened, number)
        os.close(opened)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    signal.alarm(TIMEOUT)
    status = 1

    def leave():
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)

    # After the program's own handlers, and before the server's, which would remove what the forks share.
    atexit.register(leave)
    try:
        is_module = argv[0] == "-m"
        sys.argv = argv[is_module:]
        if is_module:
            runpy.run_module(argv[1], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(argv[0], run_name="__main__")
        sys.exit()
    except SystemExit as ending:
        status = int(ending.code or 0)
        raise


if __name__ == "__main__":
    del sys.path[0]
    importlib.import_module(sys.argv[1])
    for line in sys.stdin.buffer:
        if not (child := os.fork()):
            _become(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
