"""Every plugin and role is documented, and its documentation says what its code does."""

import re

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from tests.support import collection

MODULES = {f"hpcops.cluster.{module.name}": module for module in collection.modules()}
TASK_LISTS = ("tasks", "pre_tasks", "post_tasks", "handlers", "block", "rescue", "always")


def comparable(options, nested):
    return {
        name: {
            "type": option.get("type", "str"),
            "elements": option.get("elements"),
            "required": option.get("required", False),
            "default": option.get("default"),
            "choices": sorted(option.get("choices", ()), key=str),
            "aliases": sorted(option.get("aliases", ())),
            "options": comparable(option.get(nested, {}), nested),
        }
        for name, option in options.items()
    }


def undescribed(entries):
    """Options or returned keys, at any depth, without a description or a type."""
    for name, entry in (entries or {}).items():
        if not entry.get("description") or not entry.get("type"):
            yield name
        for nested in ("suboptions", "options", "contains"):
            yield from (f"{name}.{inner}" for inner in undescribed(entry.get(nested)))


def tasks_in(entries):
    for entry in entries:
        yield entry
        for key in TASK_LISTS:
            yield from tasks_in(entry.get(key, ()))


def without_templates(arguments, spec):
    """A template's value is not known here, so it need only name an option, which it then no longer requires."""
    templated = {name for name, value in arguments.items() if name in spec and "{{" in str(value)}
    return {name: value for name, value in arguments.items() if name not in templated}, {
        name: option for name, option in spec.items() if name not in templated
    }


def errors_in_calls(tasks):
    for task in tasks_in(tasks):
        for action, arguments in task.items():
            if action.startswith("hpcops.cluster.") and action not in MODULES:
                yield f"{action} is not a module"
            elif action in MODULES and not isinstance(arguments, str) and "args" not in task:
                given, spec = without_templates(arguments or {}, MODULES[action].argument_spec())
                yield from ArgumentSpecValidator(spec).validate(given).error_messages


@pytest.mark.parametrize("plugin", collection.plugins(), ids=str)
def test_plugin_is_documented_in_full(plugin):
    documentation = plugin.section("DOCUMENTATION")
    assert documentation["module" if plugin.kind == "modules" else "name"] == plugin.name
    assert {"short_description", "description", "version_added", "author"} <= documentation.keys()
    assert plugin.section("EXAMPLES") or not plugin.is_public
    assert plugin.section("RETURN") or plugin.kind == "inventory" or not plugin.is_public
    assert [*undescribed(plugin.options()), *undescribed(plugin.section("RETURN"))] == []


@pytest.mark.parametrize("module", MODULES.values(), ids=str)
def test_documented_options_are_the_argument_spec(module):
    assert comparable(module.options(), "suboptions") == comparable(module.argument_spec(), "options")


@pytest.mark.parametrize("name", [name for name, module in MODULES.items() if module.is_public])
def test_examples_call_the_module_with_valid_options(name):
    examples = MODULES[name].section("EXAMPLES")
    assert any(name in task for task in tasks_in(examples))
    assert list(errors_in_calls(examples)) == []


def test_wrong_example_is_noticed():
    calls = [{"hpcops.cluster.slurm_facts": {"timeout": "soon", "colour": "{{ x }}"}}, {"hpcops.cluster.gone": {}}]
    assert len(list(errors_in_calls([{"block": calls}]))) == 3


@pytest.mark.parametrize("role", collection.roles(), ids=lambda role: role.name)
def test_role_documents_its_variables_with_their_defaults(role):
    entry_points = collection.entry_points(role)
    assert "main" in entry_points
    documented = {}
    for name, entry in entry_points.items():
        assert (role / f"tasks/{name}.yml").exists()
        assert entry["short_description"]
        assert list(undescribed(entry.get("options"))) == []
        documented = {**entry.get("options", {}), **documented}
    defaults = {}
    for path in role.glob("defaults/**/*.yml"):
        defaults.update(yaml.safe_load(path.read_text()) or {})
    assert defaults.keys() - documented.keys() == set()
    stated = {name: documented[name]["default"] for name in defaults if "default" in documented[name]}
    assert stated == {name: defaults[name] for name in stated}


@pytest.mark.parametrize("role", collection.roles(), ids=lambda role: role.name)
def test_role_has_a_readme_and_shows_each_variable_in_its_defaults(role):
    assert f"hpcops.cluster.{role.name}" in (role / "README.md").read_text()
    shown = set(re.findall(r"^(?:# *)?(\w+):", (role / "defaults/main.yml").read_text(), re.MULTILINE))
    variables = {name for entry in collection.entry_points(role).values() for name in entry.get("options", {})}
    assert variables - shown == set()
