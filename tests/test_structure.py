"""The layers of the packages, and what starting refqcd loads."""

import ast
import graphlib
import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

import refqcd
import refqcd_backends
import refqcd_pytest

LAYERS = [
    *(
        "files",
        "parameters",
        "lattice",
        "algebra",
        "generator",
        "gauge",
        "operators",
        "dirac",
        "solvers",
        "multigrid",
        "measurements",
    ),
    *("dynamics", "conventions", "io", "catalogue", "validation", "benchmark", "cli", "__main__"),
]
VALIDATION_LAYERS = [
    *("comparison", "catalogue", "reports", "sampling", "folders"),
    *("diagnosis", "exporting", "checking", "selftest"),
]
HEAVY = {"cupy", "dask", "distributed", "jax", "jinja2", "llvmlite", "matplotlib", "scipy", "torch"}


def imports(package):
    """Yield the parts of each module's name, with those of everything that it imports, inside functions too."""
    root = Path(package.__file__).parent
    for path in root.rglob("*.py"):
        module = path.relative_to(root.parent).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((module, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                source = importlib.util.resolve_name("." * node.level + (node.module or ""), ".".join(module[:-1]))
                yield from ((module, [*source.split("."), alias.name]) for alias in node.names)


def test_each_layer_imports_only_from_earlier_ones():
    pairs = {(module, imported[1]) for module, imported in imports(refqcd) if imported[0] == "refqcd" and imported[1:]}
    assert len(pairs) > len(LAYERS)
    rank = {name: number for number, name in enumerate(["__init__", *LAYERS])}
    assert [(module, layer) for module, layer in pairs if rank.get(layer, 0) > rank[module[1]]] == []


def test_each_folder_of_validation_imports_only_from_earlier_ones():
    rank = {name: number for number, name in enumerate([*VALIDATION_LAYERS, "__init__"])}
    inside = [pair for pair in imports(refqcd) if all(tuple(parts[:2]) == ("refqcd", "validation") for parts in pair)]
    assert len(inside) > len(rank)
    assert [(module, imported) for module, imported in inside if rank[imported[2]] > rank[module[2]]] == []


@pytest.mark.parametrize("package", [refqcd, refqcd_backends, refqcd_pytest], ids=lambda package: package.__name__)
def test_no_files_import_each_other_in_a_circle(package):
    """Imports inside functions and those for annotations count too."""
    graph = {module: set() for module, _ in imports(package)}
    for module, imported in imports(package):
        files = [(*imported[:length], *rest) for length in (None, -1) for rest in ((), ("__init__",))]
        graph[module].update([file for file in files if file in graph and file != module][:1])
    assert any(graph.values())
    graphlib.TopologicalSorter(graph).prepare()


def test_the_backends_know_no_physics():
    assert [module for module, imported in imports(refqcd_backends) if imported[0] == "refqcd"] == []


def loaded_by(code):
    """Name the top-level packages that a new interpreter holds when it ends."""
    script = f"import atexit, sys\natexit.register(lambda: print(*sys.modules, file=sys.stderr))\n{code}"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    return {name.partition(".")[0] for name in run.stderr.split()}


@pytest.mark.parametrize(
    "code", ["import refqcd", "from refqcd.cli import main\nsys.argv[1:] = ['--help']\nmain()"], ids=["import", "help"]
)
def test_starting_loads_nothing_heavy(code):
    loaded = loaded_by(code)
    assert "refqcd" in loaded
    assert not loaded & HEAVY
