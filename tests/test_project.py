"""The project's own files agree with each other, and its manual's examples run."""

import ast
import re
import sys
import tomllib
from graphlib import CycleError, TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tansig import deferred

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "lib" / "tansig"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").glob("*.md"))]
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}
CONDA_NAMES = {"matplotlib-base": "matplotlib", "dask-core": "dask"}


def by_name(lines):
    """Without the upper bounds, which are for single platforms."""
    bounded = (one for one in map(Requirement, lines) if not (one.marker and "<" in str(one.specifier)))
    return {canonicalize_name(one.name): one.specifier for one in bounded}


DECLARED = by_name(PROJECT["dependencies"] + [line for extra in EXTRAS.values() for line in extra])


def test_requirements_pin_every_dependency_within_its_range():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    assert DECLARED.keys() <= {pin.name for pin in pins}
    for pin in pins:
        (exact,) = pin.specifier
        assert exact.operator == "=="
        assert pin.name not in DECLARED or exact.version in DECLARED[pin.name]


def test_the_conda_environment_has_the_same_packages():
    *conda, pip = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    listed = by_name(line for line in conda + pip["pip"] if line != "-e .")
    assert {
        CONDA_NAMES.get(name, name): listed[name] for name in listed.keys() - {"python", "pip"}
    } == DECLARED


def imports(path):
    """Every module that a file imports: at its top, in a function, or only for types."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            for alias in node.names:
                yield whole if (whole := f"{node.module}.{alias.name}") in MODULES else node.module


def test_the_library_imports_only_what_it_declares():
    used = {name.split(".")[0] for path in PACKAGE.rglob("*.py") for name in imports(path)}
    providers = packages_distributions()
    for module in used - sys.stdlib_module_names - {"tansig"}:
        assert DECLARED.keys() & map(canonicalize_name, providers[module]), module


# A part may import the plumbing, and the parts listed for it.
PLUMBING = {"clock", "errors", "extras", "files", "threads"}
CORE = {"algorithms", "record", "training", "network"}
MAY_IMPORT = {
    "algorithms": set(),
    "network": set(),
    "data": set(),
    "io": {"data"},
    "record": {"algorithms"},
    "training": {"algorithms", "record"},
    "models": CORE | {"io", "data"},
    "plots": CORE | {"io", "data", "models"},
    "cluster": CORE | {"io", "data", "models"},
    "interactive": CORE | {"io", "data", "models", "plots"},
    "study": CORE | {"io", "data", "models", "plots", "cluster"},
}
SEAM = "tansig.deferred"  # Methods such as `model.plot` reach later parts through it, and in no other way.
GRAPH = {module: set(imports(path)) & MODULES.keys() for module, path in MODULES.items()}


def part_of(module):
    return module.partition(".")[2].partition(".")[0]


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_imports_run_one_way(part):
    modules = [module for module in MODULES if part_of(module) == part]
    assert modules
    for module in modules:
        assert set(map(part_of, GRAPH[module] - {SEAM})) <= MAY_IMPORT[part] | PLUMBING | {part}, module


def test_no_files_import_each_other_in_a_circle_but_through_the_seam():
    TopologicalSorter(GRAPH | {SEAM: set()}).prepare()  # A CycleError lists the files.
    with pytest.raises(CycleError):  # So the graph does hold the imports that are deferred.
        TopologicalSorter(GRAPH).prepare()


def test_the_seam_finds_its_names_and_serves_only_the_record_and_the_models():
    assert all(callable(getattr(deferred, name)) for name in deferred.__all__)
    assert {part_of(module) for module, used in GRAPH.items() if SEAM in used} == {"models", "record"}


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(examples(page)), page.name, "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    html = MarkdownIt().render(page.read_text(encoding="utf-8"))
    targets = re.findall(r'(?:href|src)="(?!https?:)([^"#]+)', html)
    assert [target for target in targets if not (page.parent / target).exists()] == []
