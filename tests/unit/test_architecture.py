"""Imports go one way, and code that runs on a target keeps to Python 3.6."""

import ast
import sys
from functools import cache
from importlib.util import resolve_name

import pytest
import yaml

from tests.support.paths import ROOT

SOURCES = sorted(ROOT.glob("plugins/**/*.py"))
ON_TARGETS = [path for path in SOURCES if path.relative_to(ROOT).parts[1] in ("modules", "module_utils")]
MAY_IMPORT = {
    "module_utils": {"module_utils"},
    "modules": {"module_utils"},
    "plugin_utils": {"plugin_utils", "module_utils"},
    "filter": {"plugin_utils", "module_utils"},
    "inventory": {"plugin_utils", "module_utils"},
    "action": {"plugin_utils", "module_utils", "modules"},  # an action shares its module's argument spec
    "doc_fragments": set(),
}
SYSTEMS = {"_slurm", "_cray", "_moab", "_aws"}
TARGET_LIBRARIES = ("ansible.module_utils.", "boto3.", "botocore.", "lxml.")
NEWER_THAN_3_6 = {
    "import": {"__future__", "contextvars", "dataclasses", "graphlib", "tomllib", "zoneinfo"},
    "member": {
        *("functools.cache", "functools.cached_property", "itertools.batched", "itertools.pairwise", "math.prod"),
        *("contextlib.nullcontext", "datetime.UTC", "math.lcm", "shlex.join", "time.monotonic_ns", "time.time_ns"),
        *("typing.Final", "typing.Literal", "typing.OrderedDict", "typing.Protocol", "typing.TypedDict"),
    },
    "attribute": {"bit_count", "fromisoformat", "isascii", "removeprefix", "removesuffix"},
    "keyword": {"capture_output", "dirs_exist_ok", "missing_ok", "process_group"},
    "subscript": {"dict", "frozenset", "list", "set", "tuple", "type", "re.Match", "re.Pattern", "subprocess.Popen"},
}


@cache
def imports(path):
    """The dotted name of everything that a file imports. Our own begin with `plugins`."""
    package = ".".join(path.relative_to(ROOT).parent.parts)
    names = []
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{source}.{alias.name}" for alias in node.names]
    return names


def is_allowed(importer, name):
    """`importer` is the path of a file under plugins/, as a tuple."""
    parts = name.split(".")
    if parts[0] == "plugins":
        return parts[1] in MAY_IMPORT[importer[0]]
    if importer[0] in ("modules", "module_utils"):
        return parts[0] in sys.stdlib_module_names or f"{name}.".startswith(TARGET_LIBRARIES)
    return parts[0] != "ansible_collections"


def utilities_used_by(utility):
    """The files and folders at the top of module_utils that one of them imports, directly or through others."""
    used, waiting = set(), [utility]
    while waiting:
        top = ROOT / "plugins/module_utils" / waiting.pop()
        paths = top.rglob("*.py") if top.is_dir() else [top.with_suffix(".py")]
        names = {name.split(".")[2] for path in paths for name in imports(path) if name.startswith("plugins.")}
        waiting += names - used
        used |= names
    return used


def too_new(text):
    tree = ast.parse(text, feature_version=(3, 6))
    for node in ast.walk(tree):
        uses = []
        if isinstance(node, ast.Import):
            uses = [("import", alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            uses = [("import", node.module), *(("member", f"{node.module}.{alias.name}") for alias in node.names)]
        elif isinstance(node, ast.Attribute):
            uses = [("attribute", node.attr), ("member", f"{getattr(node.value, 'id', '')}.{node.attr}")]
        elif isinstance(node, ast.keyword):
            uses = [("keyword", node.arg)]
        elif isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name | ast.Attribute):
            uses = [("subscript", ast.unparse(node.value))]
        yield from (name for kind, name in uses if name in NEWER_THAN_3_6[kind])
        for annotation in filter(None, (getattr(node, "annotation", None), getattr(node, "returns", None))):
            yield from (ast.unparse(part) for part in ast.walk(annotation) if isinstance(part, ast.BinOp))


def test_imports_go_one_way():
    wrong = [
        f"{path.relative_to(ROOT)} imports {name}"
        for path in SOURCES
        for name in imports(path)
        if not is_allowed(path.relative_to(ROOT).parts[1:], name)
    ]
    assert SOURCES
    assert wrong == []


@pytest.mark.parametrize("system", sorted(SYSTEMS))
def test_systems_never_import_each_other(system):
    used = utilities_used_by(system)
    assert "_errors" in used
    assert used & SYSTEMS <= {system}


@pytest.mark.parametrize(
    ("importer", "name"),
    [
        ("modules/a.py", "plugins.plugin_utils._planning.build"),
        ("plugin_utils/a.py", "plugins.filter.hostlist"),
        ("module_utils/_rates.py", "yaml"),
        ("modules/a.py", "ansible.errors.AnsibleError"),
        ("filter/a.py", "ansible_collections.community.general.plugins"),
    ],
)
def test_import_against_the_direction_is_noticed(importer, name):
    assert not is_allowed(importer.split("/"), name)


def test_target_code_uses_nothing_newer_than_python_3_6():
    assert ON_TARGETS
    assert [f"{path.relative_to(ROOT)}: {name}" for path in ON_TARGETS for name in too_new(path.read_text())] == []


def test_newer_python_is_noticed():
    text = "import zoneinfo\ndef f(a: int | None) -> list[str]: return a.removeprefix('x')"
    assert sorted(too_new(text)) == ["int | None", "list", "removeprefix", "zoneinfo"]
    with pytest.raises(SyntaxError):
        list(too_new("if a := 1: pass"))


def test_every_internal_module_has_an_action_or_names_one():
    """meta/runtime.yml says why."""
    routed = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["plugin_routing"]["modules"]
    internal, actions = ({path.stem for path in ROOT.glob(f"plugins/{kind}/_*.py")} for kind in ("modules", "action"))
    assert internal - actions == set(routed)
