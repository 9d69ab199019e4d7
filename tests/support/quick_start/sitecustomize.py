"""Makes the Pythons that tests start cheaper to start. tests/support/bytecode.py puts it in their way.

Python keeps no bytecode for a zip file, which is how every module arrives, and Ansible keeps none for a collection.
So `compile` remembers its results in the folder HPCOPS_BYTECODE, by the source's content. This must run on Python 3.6.
"""

import _imp
import atexit
import builtins
import gc
import marshal
import os
import sys

FOLDER = os.environ.get("HPCOPS_BYTECODE", "/var/cache/hpcops-bytecode")
_FUTURE_FLAGS = 0x1FE0000
_compile = builtins.compile


def _remembering_compile(source, filename, mode, flags=0, dont_inherit=False, optimize=-1, **more):
    if not dont_inherit:
        flags |= sys._getframe(1).f_code.co_flags & _FUTURE_FLAGS
    if flags or more or optimize != -1 or mode != "exec" or not isinstance(source, bytes):
        return _compile(source, filename, mode, flags, True, optimize, **more)
    path = f"{FOLDER}/{sys.hexversion:x}-{sys.flags.optimize}-{len(source)}-{_imp.source_hash(0, source).hex()}"
    try:
        with open(path, "rb") as file:
            code = marshal.loads(file.read())
    except (OSError, EOFError, ValueError):
        code = _compile(source, filename, mode, 0, True)
        _keep(path, code)
    _imp._fix_co_filename(code, os.fsdecode(filename))
    return code


def _keep(path, code):
    partial = f"{path}.{os.urandom(8).hex()}"
    try:
        with open(partial, "wb") as file:
            file.write(marshal.dumps(code))
        os.chmod(partial, 0o644)
        os.rename(partial, path)
    except OSError:
        pass  # Only the folder's owner adds to it.


if hasattr(_imp, "source_hash"):
    builtins.compile = _remembering_compile
    # Ansible forks for each task, and a collection in the child would copy every page of the parent's objects.
    gc.set_threshold(200_000)
    os.register_at_fork(before=gc.freeze)
    # The collections on the way out take a fifth of a short module's time.
    atexit.register(gc.freeze)
