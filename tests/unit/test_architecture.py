"""Imports go one way, and code that runs on a target keeps to Python 3.6."""

import ast
import re
import sys
from functools import cache
from graphlib import CycleError, TopologicalSorter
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
# A subpackage imports only from those before it. "" stands for the files beside them.
LAYERS = {
    "module_utils._slurm": ["", "conf", "daemons", "host", "operations", "trial", "change"],
    "plugin_utils": [
        "",
        "_accounting",
        "_planning",
        "_typos",
        "_engine",
        "_site",
        "_backup",
        "_upgrade",
        "_operations",
    ],
}
# What Ansible's developer guide tells plugins and modules to use, though the names begin with an underscore.
PLUGIN_INTERFACE = {"_diff", "_execute_module", "_loader", "_task", "_templar", "_cache", "_read_config_data"}
PLUGIN_INTERFACE |= {"_connection", "_set_composite_vars", "_add_host_to_composed_groups", "_add_host_to_keyed_groups"}
PYTHONS_OWN = {"_exit", "_asdict", "_fields", "_make", "_replace"}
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


def part_of(name, package):
    """The file or subpackage of `package` that a dotted name lies in, or None."""
    return name[len(package) + 1 :].split(".")[0] if name.startswith(f"{package}.") else None


def imports_between(package):
    """For each file and subpackage of a package, the others that it imports."""
    graph = {}
    for path in SOURCES:
        if own := part_of(".".join(path.relative_to(ROOT).with_suffix("").parts), package):
            graph.setdefault(own, set()).update({part_of(name, package) for name in imports(path)} - {None, own})
    return graph


def cycle_in(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def test_no_package_has_a_cycle_between_its_files_or_subpackages():
    packages = {
        ".".join(folder.relative_to(ROOT).parts) for path in SOURCES for folder in path.parents[: -len(ROOT.parts)]
    }
    assert "plugins.module_utils._slurm.change" in packages
    assert {package: cycle for package in packages if (cycle := cycle_in(imports_between(package)))} == {}
    assert cycle_in({"a": {"b"}, "b": {"a"}})


@pytest.mark.parametrize("package", LAYERS)
def test_subpackages_import_only_from_lower_layers(package):
    def layer(part):
        is_file = (ROOT / "plugins" / package.replace(".", "/") / f"{part}.py").exists()
        # A subpackage that is not listed stands on top of them all.
        return 0 if is_file else LAYERS[package].index(part) if part in LAYERS[package] else len(LAYERS[package])

    graph = imports_between(f"plugins.{package}")
    assert set(LAYERS[package][1:]) <= graph.keys()
    assert [(own, other) for own, used in graph.items() for other in used if layer(other) > layer(own)] == []


def private_uses(text, defined):
    """Private names that are none of `defined`, in attributes, in getattr and in imports from Ansible."""
    found = {node.attr for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Attribute)}
    found |= set(re.findall(r'(?:get|set|has)attr\([^,]+, "(\w+)"', text))
    found = {name for name in found if re.fullmatch(r"_[a-z]\w*", name)} - defined - PLUGIN_INTERFACE - PYTHONS_OWN
    return found | set(
        re.findall(r"(?:from|import) (ansible(?:\.\w+)*(?:\._|\.vars|\.executor| import _[a-z])\w*)", text)
    )


def test_no_private_part_of_ansible_is_used():
    def own_names(text):
        nodes = list(ast.walk(ast.parse(text)))
        stored = [node for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)]
        return {node.attr for node in stored if ast.unparse(node.value) == "self"} | set(re.findall(r"def (\w+)", text))

    texts = {path.relative_to(ROOT): path.read_text() for path in SOURCES}
    defined = set().union(*map(own_names, texts.values()))
    assert {path: names for path, text in texts.items() if (names := private_uses(text, defined))} == {}
    assert private_uses('from ansible.vars import manager\ngetattr(a, "_vars")', defined) == {"ansible.vars", "_vars"}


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


def multiplications_by_a_condition(text):
    def is_condition(node):
        is_negation = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
        is_named_so = re.match(r"(bool|any|all)\(|([\w.]+\.)?_?(is|has)_\w+$", ast.unparse(node))
        return isinstance(node, ast.Compare | ast.BoolOp) or is_negation or is_named_so

    products = (node for node in ast.walk(ast.parse(text)) if isinstance(getattr(node, "op", None), ast.Mult))
    return [
        ast.unparse(node)
        for node in products
        if isinstance(node, ast.BinOp) and (is_condition(node.left) or is_condition(node.right))
    ]


def test_nothing_is_multiplied_by_a_condition():
    assert {path.name: found for path in SOURCES if (found := multiplications_by_a_condition(path.read_text()))} == {}
    assert len(multiplications_by_a_condition('[a] * bool(b), "s" * (n > 1), text * run.is_done, [0] * width')) == 3
