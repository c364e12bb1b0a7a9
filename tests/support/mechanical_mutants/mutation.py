"""Draws one small change to a plain kernel or to a function that it calls, from a seed."""

import ast
import copy
import functools
import random
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .cases import FAMILIES, Program, variants
from .ledger import term

KINDS = ("sign", "index", "operand", "constant", "bound", "order")
SOURCES = {path.name: path.read_text("utf-8") for path in sorted(Path(__file__).with_name("kernels").glob("*.py"))}
_DEFINITIONS = {
    node.name: (file, node)
    for file, source in SOURCES.items()
    for node in ast.parse(source).body
    if isinstance(node, ast.FunctionDef)
}
_INDEX = "index"
_OTHER_SIGN = {ast.Add: ast.Sub, ast.Sub: ast.Add}
_OTHER_BOUNDS = {
    ast.Lt: [ast.LtE],
    ast.Gt: [ast.GtE],
    ast.GtE: [ast.Gt, ast.Eq],
    ast.Eq: [ast.LtE, ast.GtE],
    ast.NotEq: [ast.Lt, ast.Gt],
}


@dataclass(frozen=True)
class Mutant:
    """A function's definition with one change, and the statements that differ."""

    seed: int
    family: str
    kernel: str
    kind: str
    definition: ast.FunctionDef
    before: tuple[ast.stmt, ...]
    after: tuple[ast.stmt, ...]

    @property
    def file(self):
        return _DEFINITIONS[self.definition.name][0]

    @property
    def program(self):
        return _program(self.kernel, self.definition)

    def __str__(self):
        before, after = ("; ".join(ast.unparse(s).split("\n")[0] for s in both) for both in (self.before, self.after))
        return f"{self.file}:{self.before[0].lineno} `{before}` -> `{after}`"


@functools.cache
def _compiled(definition):
    return compile(ast.fix_missing_locations(ast.Module([definition], [])), __name__, "exec")


def _program(kernel, *changed):
    """All functions live in one new namespace, so that every caller of a changed one meets the change."""
    namespace = {"np": np, "term": term}
    for definition in [*(node for _, node in _DEFINITIONS.values()), *changed]:
        exec(_compiled(definition), namespace)
    return Program(kernel, namespace[kernel.removeprefix("blas.")])


@functools.cache
def sound(kernel):
    return _program(kernel)


def _type_of(value):
    """Tell values apart about as a compiler would."""
    if isinstance(value, np.ndarray):
        return value.ndim, value.dtype.kind, value.shape[-2:] == (3, 3)
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return _INDEX
    return "number" if isinstance(value, float | complex) else type(value).__name__


@functools.cache
def _variables(kernel):
    """Run the kernel, to find the functions that it calls and the types of their variables."""
    found = {}

    def note(frame, event, _):
        if event == "return" and frame.f_code.co_filename == __name__ and frame.f_code.co_name in _DEFINITIONS:
            types = found.setdefault(frame.f_code.co_name, {})
            types.update({n: _type_of(v) for n, v in frame.f_locals.items() if n not in types and v is not None})

    earlier = sys.getprofile()
    sys.setprofile(note)
    try:
        for params in variants(kernel, 0):
            params |= {"steps": 1} if "steps" in params else {}
            sound(kernel)({n: _corner(x) for n, x in sound(kernel).inputs(params).items()}, params)
    finally:
        sys.setprofile(earlier)
    return found


def _corner(field):
    """Two slices along z and t are enough to see the types."""
    return field[..., :2, :2, :, :, :, :]


def _is_call(node, name):
    return isinstance(node, ast.Call) and getattr(node.func, "id", None) == name


def _places(node, route=(), context=None):
    """Yield every node with the route to it, and whether it is in a subscript or a range. Labels are not code."""
    yield route, node, context
    for field, value in ast.iter_fields(node):
        inner = "subscript" if field == "slice" else "range" if _is_call(node, "range") else context
        for n, child in enumerate(value) if isinstance(value, list) else [(None, value)]:
            is_label = _is_call(node, "term") and (field, n) != ("args", 0)
            if isinstance(child, ast.AST) and not is_label:
                yield from _places(child, (*route, (field, n)), inner)


def _with(node, **fields):
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _signature(name):
    return ast.unparse(_DEFINITIONS[name][1].args)


def _changes(node, context, types):
    """Yield each kind of change that a node allows, with the nodes that may take its place."""
    match node:
        case ast.BinOp(op=ast.Add() | ast.Sub()) | ast.AugAssign(op=ast.Add() | ast.Sub()):
            yield "sign", [_with(node, op=_OTHER_SIGN[type(node.op)]())]
        case ast.UnaryOp(op=ast.USub()):
            yield "sign", [node.operand]
        case ast.Call(func=ast.Attribute(attr="conj" | "conjugate")):
            yield "sign", [node.func.value]
        case ast.Attribute(attr="real" | "imag"):
            yield "operand", [_with(node, attr="imag" if node.attr == "real" else "real")]
        case ast.Name(ctx=ast.Load()) if node.id in types:
            others = [name for name in sorted(types) if types[name] == types[node.id] and name != node.id]
            yield "index" if types[node.id] == _INDEX else "operand", [_with(node, id=name) for name in others]
        case ast.Name(ctx=ast.Load()) if node.id in _DEFINITIONS:
            others = [name for name in _DEFINITIONS if name != node.id and _signature(name) == _signature(node.id)]
            yield "operand", [_with(node, id=name) for name in others]
        case ast.Constant(value=value) if type(value) is int and context != "range":
            yield "index" if context else "constant", [ast.Constant(n) for n in (value - 1, value + 1) if n >= 0]
        case ast.Constant(value=float() | complex() as value):
            others = (2 * value, value / 2, abs(value) + 1 if value.imag == 0 else abs(value))
            yield "constant", [ast.Constant(other) for other in dict.fromkeys(others) if other != value]
        case ast.Compare(ops=[op]) if not isinstance(getattr(node.comparators[0], "value", None), str):
            yield "bound", [_with(node, ops=[other()]) for other in _OTHER_BOUNDS.get(type(op), [])]
        case ast.Call(func=ast.Name(id="range")):
            limits = node.args if node.args[1:] else [ast.Constant(0), *node.args]
            for n in range(2):
                moved = [ast.BinOp(limits[n], op(), ast.Constant(1)) for op in _OTHER_SIGN]
                yield "bound", [_with(node, args=[*limits[:n], limit, *limits[n + 1 :]]) for limit in moved]
    for field in ("body", "orelse") if isinstance(node, ast.stmt) else ():
        body = getattr(node, field, [])
        for n in range(isinstance(node, ast.FunctionDef) and ast.get_docstring(node) is not None, len(body) - 1):
            yield "order", [_with(node, **{field: [*body[:n], body[n + 1], body[n], *body[n + 2 :]]})]


@functools.cache
def _sites(kernel):
    sites = {}
    for name, types in sorted(_variables(kernel).items()):
        for route, node, context in _places(_DEFINITIONS[name][1]):
            for kind, replacements in _changes(node, context, types):
                if replacements:
                    sites.setdefault(kind, []).append((name, route, replacements))
    return sites


def _replaced(node, route, replacement):
    if not route:
        return replacement
    (field, n), old = route[0], getattr(node, route[0][0])
    if n is None:
        return _with(node, **{field: _replaced(old, route[1:], replacement)})
    return _with(node, **{field: [*old[:n], _replaced(old[n], route[1:], replacement), *old[n + 1 :]]})


def _differing(old, new):
    """Return the innermost statements that differ, before and after."""
    bodies = ([*getattr(node, "body", []), *getattr(node, "orelse", [])] for node in (old, new))
    pairs = [(a, b) for a, b in zip(*bodies, strict=True) if a is not b]
    if len(pairs) == 1:
        return _differing(*pairs[0])
    return tuple(zip(*pairs, strict=True)) if pairs else ((old,), (new,))


def family_of(seed):
    """Return the family of `draw(seed)`, without running any kernel."""
    return random.Random(seed).choice(list(FAMILIES))


def draw(seed):
    """Choose a family, one of its kernels, a kind of change, a site and a replacement, each uniformly."""
    generator = random.Random(seed)
    family = generator.choice(list(FAMILIES))
    kernel = generator.choice(list(FAMILIES[family]))
    kind = generator.choice([kind for kind in KINDS if kind in _sites(kernel)])
    name, route, replacements = generator.choice(_sites(kernel)[kind])
    original = _DEFINITIONS[name][1]
    definition = _replaced(original, route, generator.choice(replacements))
    return Mutant(seed, family, kernel, kind, definition, *_differing(original, definition))


def planted(kernel, function, old, new, kind="index"):
    """Make a mutant by replacing text in one of the kernels' functions."""
    nodes = (node for source in SOURCES.values() for node in ast.parse(source).body)
    original = next(node for node in nodes if getattr(node, "name", None) == function)
    assert old in ast.unparse(original)
    definition = ast.parse(ast.unparse(original).replace(old, new, 1)).body[0]
    simple = [[n for n in ast.walk(own) if isinstance(n, ast.Assign | ast.AugAssign)] for own in (original, definition)]
    pairs = [(a, b) for a, b in zip(*simple, strict=True) if ast.dump(a) != ast.dump(b)] or [(original, definition)]
    return Mutant(
        0, next(f for f in FAMILIES if kernel in FAMILIES[f]), kernel, kind, definition, *zip(*pairs, strict=True)
    )
