"""Tests the causes other than `term`, by applying them to the unmutated plain kernel."""

import ast
import itertools
import re

import numpy as np

from .cases import FAMILIES, LINK_FIELDS, LS, SITES, VALUES, same
from .ledger import ledger
from .trial import in_span

_GAMMA5 = np.array([1, 1, -1, -1])[:, None]
_PLANES = {"xy": {0, 1}, "xz": {0, 2}, "yz": {1, 2}, "xt": {0, 3}, "yt": {1, 3}, "zt": {2, 3}}
_NUDGE, _ITERATIONS = 1e-6, 10


def _keep(x):
    return x


def _around(run, *, links=_keep, fields=_keep, out=_keep, only=None, **changes):
    """Return a kernel that changes the inputs, the parameters and the output of `run`."""

    def altered(inputs, params):
        read = {n: (links if n in LINK_FIELDS else fields)(x) if only in (None, n) else x for n, x in inputs.items()}
        return out(run(read, params | changes))

    return altered


def _either_side(run, change):
    return [_around(run, fields=f, out=g) for f, g in ((change, _keep), (_keep, change), (change, change))]


def _site_axis(array):
    return next((n for n in range(array.ndim) if array.shape[n : n + 3] == SITES[:3]), None)


def _rolled(axis, step):
    return lambda x: x if _site_axis(x) is None else np.roll(x, step, _site_axis(x) + axis)


def _other_choices(trial, run, text):
    for name, value in trial.params.items():
        others = VALUES[trial.mutant.kernel][name] if isinstance(value, bool | str) or name == "parity" else ()
        if name == "steps":
            others = range(value + 3)
        if name == "directions":
            others = [own for count in (2, 3, 4) for own in itertools.combinations(range(4), count)]
        if name == "xpay":
            others = [False] * value
        if name == "parity" and value is None:
            others = ()
        if name == "form":
            yield lambda fields, params: _without(run, fields, params | {"form": "full"}, [(n,) for n in range(8)])
        if name == "planes":
            yield from (_one_plane(trial, run, plane) for word, plane in _PLANES.items() if word in text)
        valid = (other for other in others if other != value and other is not None)
        yield from (_around(run, **{name: other}) for other in valid)


def _without(run, fields, params, paths):
    with ledger(paths):
        return run(fields, params)


def _one_plane(trial, run, plane):
    others = [path for path in trial.entries(_around(run, planes="all")) if {step % 4 for step in path} != plane]
    share = len(_PLANES) if trial.mutant.kernel == "plaquette" else 1
    return lambda fields, params: share * _without(run, fields, params | {"planes": "all"}, others)


def _alterations(cause, trial, run, text):
    """List the kernels that a cause with nothing to fit may mean."""
    params, has_spin = trial.params, trial.want.shape[-2:] == (4, 3)
    match cause:
        case "dagger" if "dagger" in params:
            return [_around(run, dagger=not params["dagger"])]
        case "hop-sign" if has_spin:
            return [_around(run, fields=lambda x: _GAMMA5 * x, out=lambda x: _GAMMA5 * x)]
        case "links-transposed" | "links-conjugated":
            change = np.conj if cause == "links-conjugated" else lambda u: u.swapaxes(-1, -2)
            return [_around(run, links=change, only=name) for name in (None, "fat", "long")]
        case "direction-order":
            orders = [list(order) for order in itertools.permutations(range(4))][1:]
            changes = [lambda u, order=order: u[order] for order in orders]
            outputs = [(_keep, change) if trial.is_links else (_keep,) for change in changes]
            both = [_around(run, links=f, out=g) for f, own in zip(changes, outputs, strict=True) for g in own]
            return both + [_around(run, out=change) for change in changes if trial.is_links]
        case "conjugated":
            ways = itertools.product((None, *trial.inputs()), (np.conj, _keep))
            return [_around(run, out=np.conj), *(_around(run, fields=np.conj, only=n, out=g) for n, g in ways)]
        case "s-reversed" if trial.mutant.family == "domain_wall":
            return _either_side(run, lambda x: x[::-1])
        case "parity" if params.get("parity") is not None:
            return [_around(run, parity=1 - params["parity"]), _around(run, links=_exchange_parities)]
        case "parity" if trial.is_field:
            return [*_either_side(run, _exchange_parities), _around(run, links=_exchange_parities)]
        case "site-order":
            rolls = [_rolled(axis, step) for axis in range(4) for step in (1, -1)]
            moved = [way for roll in rolls for way in (*_either_side(run, roll), _around(run, links=roll))]
            return [*moved, *(_around(run, links=roll, fields=roll) for roll in rolls)]
        case "schur-form":
            return list(_other_choices(trial, run, ""))
    return []


def _exchange_parities(x):
    return np.take(x, np.arange(SITES[3]) ^ 1, _site_axis(x) + 3)


def _numbers(trial, text):
    """Yield each numerical parameter that the text mentions, as its starting values and whether it may be complex."""
    for name, value in trial.params.items():
        if re.search(rf"\b{name}\b", text) and name != "boundary" and np.asarray(value).dtype.kind in "fc":
            per_slice = trial.mutant.kernel in FAMILIES["domain_wall"] and name in "abc"
            per_slice &= (trial.mutant.kernel, name) != ("fifth_dimension", "a")
            is_complex = np.iscomplexobj(value) or (name in "abc" and trial.mutant.family != "blas")
            start = np.broadcast_to(value, LS if per_slice else ()).astype(complex if is_complex else float)
            stated = re.findall(rf"\b{name} is (-?[\d.]+), not", text)
            yield from ((name, own) for own in (*(0 * start + float(x) for x in stated), start, -start))


def _fitted(trial, run, name, start, got, left_out, scaled):
    """Fit one parameter by Gauss-Newton steps."""

    def kernel(reals):
        return _around(run, **{name: reals.view(start.dtype).reshape(start.shape)[()]})

    def residual(reals):
        values = trial.values(kernel(reals), left_out)
        return (got - (in_span(got, [values]) if scaled else values)).astype(complex).ravel().view(float)

    reals, last = start.ravel().view(float).copy(), np.inf
    for _ in range(_ITERATIONS):
        left = residual(reals)
        if not 1e-13 * np.abs(got).max() < (size := np.abs(left).max()) < 0.9 * last:
            break
        slopes = np.array([(left - residual(reals + nudge)) / _NUDGE for nudge in _NUDGE * np.eye(len(reals))])
        if not np.isfinite(slopes).all():
            break
        reals, last = reals + np.linalg.lstsq(slopes.T, left, rcond=1e-7)[0], size
    return kernel(reals)


def _in_another_basis(trial, run, got, left_out):
    """Solve A·got = run(Bψ) for two spin matrices, and apply them if they are invertible."""
    units = np.eye(16).reshape(16, 4, 4)
    inputs = [trial.values(_around(run, fields=lambda x, unit=unit: unit @ x), left_out) for unit in units]
    columns = np.reshape([*(unit @ got for unit in units), *inputs], (32, -1)).T
    _, singular, rows = np.linalg.svd(columns, full_matrices=False)
    null = rows[singular < 1e-10 * singular[0]].conj()
    outer, inner = (np.cos(np.arange(len(null))) @ null).reshape(2, 4, 4)
    if min(np.linalg.matrix_rank(matrix, 1e-6) for matrix in (outer, inner)) == 4:
        yield _around(run, fields=lambda x: inner @ x, out=lambda x: -np.linalg.inv(outer) @ x)


def _with_temporal_csw(trial, run, got, left_out):
    temporal = [path for path in trial.entries(run) if len(path) == 4 and 3 in path]
    whole = trial.values(run, left_out)
    part = whole - trial.values(run, {*left_out, *temporal})
    weight = np.vdot(part, got - whole).real / np.vdot(part, part).real
    return lambda fields, params: (1 + weight) * run(fields, params) - weight * _without(run, fields, params, temporal)


def _meanings(cause, trial, run, text, got, left_out, scaled):
    if cause == "parameter":
        yield from _other_choices(trial, run, text)
        yield from (_fitted(trial, run, *number, got, left_out, scaled) for number in _numbers(trial, text))
        if "csw_temporal" in text and "csw" in trial.params:
            yield _with_temporal_csw(trial, run, got, left_out)
        if re.search(r"\bscale\b", text):
            yield _rescaled(trial, run, got, left_out)
    elif cause == "boundary" and "boundary" in trial.params:
        yield _fitted(trial, run, cause, np.array(trial.params[cause], complex), got, left_out, scaled)
    elif cause == "gamma-basis" and got.shape[-2:] == (4, 3) and np.isfinite(got).all():
        yield from _in_another_basis(trial, run, got, left_out)
    elif cause == "scale":
        yield _rescaled(trial, run, got, left_out)
    else:
        yield from _alterations(cause, trial, run, text)


def _rescaled(trial, run, got, left_out):
    values = trial.values(run, left_out)
    with np.errstate(all="ignore"):
        factor = np.vdot(values, got) / np.vdot(values, values)
    return _around(run, out=lambda x: factor * x)


def kernels_with(causes, trial, text, got, left_out=()):
    """Yield the plain kernel with all these causes applied, in each way that they may be meant, fitted to `got`."""
    order = sorted(causes, key=lambda cause: (cause == "scale", cause in ("parameter", "boundary", "gamma-basis")))

    def applied(run, rest):
        if not rest:
            yield run
            return
        for meaning in _meanings(rest[0], trial, run, text, got, left_out, "scale" in causes):
            yield from applied(meaning, rest[1:])

    return applied(trial.plain, order)


def reads_what_it_overwrote(trial, _):
    """Exchanged statements make one read what the other has written, or one takes an array that is updated."""

    def names(statements, context):
        nodes = [node for statement in statements for node in ast.walk(statement)]
        stores = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
        if context is ast.Store:
            return {next(n.id for n in ast.walk(store) if isinstance(n, ast.Name)) for store in stores}
        return {node.id for node in nodes if isinstance(node, ast.Name)}

    mutant = trial.mutant
    if mutant.kind == "order":
        calls = any(isinstance(statement, ast.Expr) for statement in mutant.after)  # They write into an argument.
        return bool(names(mutant.after[:1], ast.Load if calls else ast.Store) & names(mutant.after[1:], ast.Load))
    updates = [node for node in ast.walk(mutant.definition) if isinstance(node, ast.Subscript | ast.AugAssign)]
    written = names(updates, ast.Store)
    return mutant.kind == "operand" and bool(written & _changed_names(mutant))


def _changed_names(mutant):
    pairs = zip(ast.walk(mutant.before[0]), ast.walk(mutant.after[0]), strict=True)
    return {new.id for old, new in pairs if isinstance(new, ast.Name) and new.id != old.id}


def is_unwritten(trial, got):
    """The wrong elements are what a buffer held, zeros or an input, alone or with the right value added."""
    wrong = ~np.isclose(got[0], trial.want, rtol=1e-10, atol=1e-12)
    held = [np.zeros_like(trial.want), *(x for x in trial.inputs().values() if x.shape == wrong.shape)]
    return any(same(got[0][wrong], (x + n * trial.want)[wrong], 1.0) for x in held for n in (0, 1))


def is_reordered(trial, got):
    return trial.is_field and same(np.sort(got.real, axis=None), np.sort(trial.want.real, axis=None))


def is_along_s(trial, _):
    return trial.mutant.file == "domain_wall.py"


def is_near_faces(trial, got, want):
    """Some sites are right, and so are all that are further from the lattice's faces than the kernel reads."""
    if not trial.is_field:
        return False
    first = _site_axis(got)
    wrong = ~np.isclose(got, want, rtol=1e-10, atol=1e-12)
    wrong = wrong.any(tuple(n for n in range(got.ndim) if not first <= n < first + 4))
    is_short = all(len(set(path)) == len(path) for path in trial.entries(trial.plain))
    depth = 1 if is_short and trial.params.get("steps", 1) == 1 and trial.mutant.family != "flow" else 3
    return not wrong.all() and not wrong[(slice(depth, -depth),) * 4].any()


BY_INSPECTION = {
    "in-place": reads_what_it_overwrote,
    "unwritten": is_unwritten,
    "site-order": is_reordered,
    "fifth-dimension": is_along_s,
}
"""Causes that have too many forms to apply each."""
