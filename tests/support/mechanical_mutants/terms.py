"""Tests an account of the cause `term`, by leaving terms out of both the mutant and the plain kernel.

Without the terms that it names the two must agree, and each of those must differ. So no list of true accounts is
needed, and the test also holds where the result is not linear in the terms.
"""

import ast

import numpy as np

from .cases import LINK_FIELDS, SITES, same, special_unitary
from .causes import kernels_with
from .ledger import read_path, reverse, spell
from .mutation import sound
from .trial import in_span

_MOST_RERUNS = 12
"""Of the named terms whose own values are right, so that the fault comes after them, so many are tried."""
_OPERANDS = ("x", "y", "z", "w", "v")
"""The addend and the fields of BLAS. Each is a term of its own, which is left out by making it zero."""
_NOT_LINEAR = ("stout", "ape", "wilson_flow", "symanzik_flow", "energy_density", "topological_charge")


def _is_multiple(a, b):
    return bool(np.any(a)) and same(in_span(a, [b]), a)


def _direction(path):
    return next((mu for mu in range(4) if path.count(mu) != path.count(mu + 4)), None)


def _known_as(path, component, terms, is_links):
    """Find a path among the terms. A loop may be reversed, start elsewhere, or stand for a link's staple."""
    forms = [path]
    if path and _direction(path) is None:
        loops = [path, reverse(path)]
        forms = [loop[n:] + loop[:n] for n in range(len(path)) for loop in loops]
        if is_links:
            forms = [loop[:-1] for loop in loops if loop[-1] - 4 == component]
    return next((form for form in forms if form in terms), None)


def why_false(trial, claims, region, other_causes, text):
    """Return what is false in the account, or None."""
    if not claims:
        return "it names no term"
    if not trial.is_field and all(claim["changes"] == ["extra"] and claim["path"] is None for claim in claims):
        added = trial.values(trial.faulty) - trial.values(trial.plain)
        is_constant = same(added, added[:1] + 0 * added, np.abs(trial.want).max())
        return _other_numbers(trial, claims) if is_constant else "what is added is no constant"
    if not other_causes and _are_the_extra_hops(trial, claims):
        return None
    right, found = trial.entries(trial.plain), trial.entries(trial.faulty)
    terms = [path for path in right if (_direction(path) is not None) == trial.is_links or "beta" not in trial.params]
    changes = {change for claim in claims for change in claim["changes"]}
    named, is_vague = set(), False
    for claim in claims:
        path = None if claim["path"] is None else read_path(claim["path"])
        is_extra = "extra" in claim["changes"]
        if claim["input"] in _OPERANDS:
            named.add(claim["input"])
        elif path is not None and (known := _known_as(path, claim["component"], terms, trial.is_links)) is not None:
            named.add(known)
        elif path is not None and terms and not is_extra:
            return f"the formula has no term {spell(path)}"
        elif not is_extra or not terms:
            is_vague = True
    if reason := _other_numbers(trial, claims) or _in_another_respect(trial, changes, region, other_causes):
        return reason
    if is_vague:
        if changes == {"constant"} and _has_another_number(trial.mutant):
            return None
        if trial.mutant.family == "blas":
            return None if all(claim["component"] is not None for claim in claims) else "it names no operand or number"
        if _is_outside_the_terms(trial, right, found):
            return None
        if changes == {"function"}:  # A routine that the terms share with what follows them is wrong without them too.
            is_in_terms = same(*(trial.values(run, terms) for run in (trial.faulty, trial.plain)))
            return "the mutation changed terms, and nothing after them" if is_in_terms else None
        if "constant" in changes:
            return "the mutation changed terms, and not a constant"
        named.update(terms)
    reasons = []
    for labels in _labellings(right, found):
        account = _Account(trial, named, changes, right, found, labels)
        got = account.got(named)
        for run in kernels_with(other_causes, trial, text, got, named):
            reasons.append(account.why_incomplete(run, terms) or account.why_too_much(run))
            if not (reasons[-1] or region or other_causes):
                reasons[-1] = account.why_not_weights()
            if not reasons[-1]:
                return None
    return reasons[0] if reasons else "the causes beside it do not apply"


def _labellings(right, found):
    """Label the mutant's terms by their statements; and then by their values, as one may have become another."""
    yield (own := {path: path for path in found})
    changed = [path for path in found if path not in right or not _is_multiple(found[path], right[path])]
    others = {path: next((p for p in right if _is_multiple(found[path], right[p])), path) for path in changed}
    if own | others != own:
        yield own | others


class _Account:
    """The named terms, for one labelling of the mutant's."""

    def __init__(self, trial, named, changes, right, found, labels):
        self.trial, self.named, self.changes, self.right, self.labels = trial, named, changes, right, labels
        self.sums = {path: sum(found[p] for p in found if labels[p] == path) + 0 * right[path] for path in right}
        self.size = np.abs(trial.want).max()

    def got(self, left_out):
        foreign = {path for path in self.labels.values() if path not in self.right and "extra" in self.changes}
        paths = {path for path, label in self.labels.items() if label in left_out or label in foreign}
        return self.trial.values(self.trial.faulty, paths | {name for name in left_out if isinstance(name, str)})

    def difference(self, run, left_out):
        got, want = self.got(left_out), self.trial.values(run, left_out)
        return np.where(np.isnan(got) & np.isnan(want), 0, got - want)  # APE cannot project a sum of no terms.

    def why_incomplete(self, run, terms):
        self.rest = self.difference(run, self.named)
        if same(self.rest, 0 * self.rest, self.size) or (terms and self.named >= {*terms} and "colour" in self.changes):
            return None
        if "extra" in self.changes and terms and same(self.rest, self.difference(run, {*_OPERANDS, *terms}), self.size):
            return None
        missed = [spell(p) for p in terms if p not in self.named and not same(self.sums[p], self.right[p])]
        return f"it leaves out {', '.join(missed[:6]) or 'something'} that the mutation changed"

    def why_too_much(self, run):
        doubtful = sorted((n for n in self.named if n not in self.right or same(self.sums[n], self.right[n])), key=str)
        # Either factor of a product takes all of it away, so there each is left out alone.
        is_product = self.trial.output == "result" or self.trial.mutant.kernel == "topological_charge"
        unchanged = self.difference(run, set()) if is_product else self.rest
        for name in doubtful[:: 1 + len(doubtful) // _MOST_RERUNS]:
            if same(self.difference(run, {name} if is_product else self.named - {name}), unchanged, self.size):
                if self.changes <= {"missing", "weight", "spin"} and _hop_differs(self.trial, name):
                    continue
                return f"the mutation did not touch {name if isinstance(name, str) else spell(name)}"
        return None

    def why_not_weights(self):
        trial = self.trial
        if not self.changes <= {"missing", "weight"} or not all(name in self.right for name in self.named):
            return None
        got, without = trial.values(trial.faulty), trial.values(trial.plain, self.named)
        if self.changes == {"missing"}:
            return None if same(got, without, self.size) else "the terms are changed, but not missing"
        if trial.mutant.kernel in _NOT_LINEAR or len(self.named) > _MOST_RERUNS:
            return None
        parts = [trial.values(trial.plain, self.named - {name}) - without for name in self.named]
        return None if same(in_span(got - without, parts), got - without, self.size) else "no weights give the result"


def _hop_differs(trial, path):
    """Another statement may add to a hop whose own is right. A point source shows the hop as the formula has it."""
    if len(path) != 1 or isinstance(path, str) or "psi" not in trial.inputs():
        return False
    params = trial.params | ({"parity": None} if "parity" in trial.params else {})
    fields = sound(trial.mutant.kernel).inputs(params)
    source = np.zeros(SITES)
    source[(2,) * 4] = 1
    reached = np.roll(source, -1 if path[0] < 4 else 1, 3 - path[0] % 4)[..., None, None]
    fields["psi"] = fields["psi"] * source[..., None, None]
    return not same(reached * trial.faulty(fields, params), reached * trial.plain(fields, params), 1.0)


def _are_the_extra_hops(trial, claims):
    """An extra turn of a loop shares its label with a right term, so build the extra terms as they are claimed."""
    if not all(
        one["changes"] == ["extra"] and one["input"] == "psi" and len(one.get("links", ())) == 1 for one in claims
    ):
        return False
    params = trial.params | {n: x for n, x in {"parity": None, "boundary": (1,) * 4}.items() if n in trial.params}
    fields, columns = sound(trial.mutant.kernel).inputs(params), []
    for claim in claims:
        (link,) = claim["links"]
        u, psi = (
            np.roll(x, np.negative(own["offset"]), (-3, -4, -5, -6))
            for x, own in ((fields[link["input"]][link["direction"]], link), (fields["psi"], claim))
        )
        moved, spins = psi @ (u.conj() if link["form"] == "U†" else u.mT), psi.shape[-2]
        columns += [unit @ moved for unit in np.eye(spins**2).reshape(-1, spins, spins)]
    added = trial.faulty(fields, params) - trial.plain(fields, params)
    return bool(np.any(added)) and same(in_span(added, columns), added)


def _is_outside_the_terms(trial, right, found):
    """All terms first have their right values, and the changed statement adds none of them."""
    nodes = [node for statement in trial.mutant.before for node in ast.walk(statement)]
    adds_a_term = trial.mutant.kind != "order" and any(getattr(node, "id", None) == "term" for node in nodes)
    return not adds_a_term and right.keys() == found.keys() and all(same(found[p], right[p]) for p in right)


def _has_another_number(mutant):
    old, new = (
        [node.value for node in ast.walk(own[0]) if isinstance(node, ast.Constant) and isinstance(node.value, float)]
        for own in (mutant.before, mutant.after)
    )
    return mutant.kind == "constant" and old != new


def _other_numbers(trial, claims):
    named = {claim["component"] for claim in claims}
    if trial.want.ndim != 1 or None in named:
        return None
    got, want = trial.values(trial.faulty).T, trial.values(trial.plain).T
    wrong = {n for n in range(len(want)) if not same(got[n], want[n])}
    return None if wrong == named else f"the wrong numbers are {sorted(wrong)}"


def _in_another_respect(trial, changes, region, other_causes):
    """A slip in colour, and only that, spoils a rotation of all colours; and a wrong link cannot show on unit links."""
    if other_causes or trial.mutant.family == "blas":
        return None
    rotation = special_unitary((), "rotation")

    def rotated(x):
        if x.ndim < 6:
            return x
        g = np.kron(np.eye(x.shape[-1] // 3), rotation)
        return g @ x @ g.conj().T if x.shape[-1] == x.shape[-2] else x @ g.T

    fields, params = trial.inputs(), trial.params
    turned = trial.faulty({name: rotated(x) for name, x in fields.items()}, params)
    is_covariant = same(turned, rotated(trial.faulty(fields, params)), np.abs(trial.want).max())
    if is_covariant and "colour" in changes:
        return "the mutant treats all colours alike"
    if not (is_covariant or region or changes & {"colour", "link", "conjugate", "extra", "constant", "function"}):
        return "the mutant has a slip in colour"
    if changes == {"link"} and "phases" not in params:
        free = {name: 0 * x + np.eye(3) if name in LINK_FIELDS else x for name, x in fields.items()}
        params = params | ({"boundary": (1, 1, 1, 1)} if "boundary" in params else {})
        if not same(trial.faulty(free, params), trial.plain(free, params), 1.0):
            return "the mutant is wrong on unit links too"
    return None
