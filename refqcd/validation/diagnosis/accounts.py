"""All accounts of one wrong output, from the search, the fit of terms and the faces, and which of them are given."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from ...catalogue.roles import Role
from ...lattice.groups import SU3
from .contractions import of_contraction
from .conventions import other_formulas, other_layouts
from .explanations import Explanation, Part, permutation, unwritten
from .faces import Faces
from .fields import has_spin
from .findings import Lead
from .groups import of_other_groups
from .guesses import fitted_basis, slips
from .multigrid import multigrid_slips
from .parameters import Unknown, other_parameters
from .problem import COMMON, RARE, Guess, Problem
from .reconstruction import wrong_reconstruction
from .rounding import lower_precision, rounded_inputs
from .search import Search
from .solves import equation_of, inexact_solve
from .terms import fit_terms

_SMALL_ERROR = 1e-5
"""No field that is read or written otherwise gives an error below this."""
_SCRAMBLED = 0.35
"""A field in another order leaves about this relative misfit at least. Usual orders are tried from half of it."""
_ABOUT_AS_GOOD = 30
_ABOVE_RESIDUAL = 1000


class Accounts(NamedTuple):
    """The explanations with the fewest changes, the plainest first, and whether every guess was tried."""

    explanations: list[Explanation]
    is_complete: bool = True
    effort: float = 0.0


def accounts_of(problem: Problem, faces: Faces | None, leads: Collection[Lead] | None) -> Accounts:
    """Explain an output. With `leads`, only those are followed, and no terms are fitted."""
    found = list(unwritten(problem))
    if found and not problem.got.any():
        return Accounts(found)
    found += (own := of_contraction(problem, leads))
    if _fewest(own) == 1:
        return Accounts(_best(found))
    equation = equation_of(problem)
    search, inner = _searched(problem, equation, leads)
    found += search.found
    if _fewest(found) > 1:
        found += [*permutation(problem), *wrong_reconstruction(problem)]
    if leads is None and _fewest(found) > 1 and (equation or problem).wrong.any():
        found += _of_inverted_operator(equation) if equation else _of_terms(problem)
    if _fewest(found) > 1 and (leads is None or {"precision", "not-converged"} & {cause for cause, _ in leads}):
        if equation is None and (rounding := lower_precision(problem)):
            found.append(Explanation((Part("precision", rounding, RARE),), problem.error))
        elif equation and inner.nearest_misfit > 0.9 * inner.plain_misfit:
            found += filter(None, [inexact_solve(problem, equation)])
    if _fewest(found) > 1 and not (faces and found):
        inner.pairs()
        _confirm(inner, search)
        found += search.found
    return Accounts(
        sorted(_best(found), key=lambda one: _reweighs_addend(problem, one)), not inner.cut_short, inner.effort
    )


def _searched(problem: Problem, equation: Problem | None, leads: Collection[Lead] | None) -> tuple[Search, Search]:
    """Return the search of the output, and that which runs the reference: for a solve, on its equation."""

    def is_wanted(one: Guess | Unknown) -> bool:
        moves_fields = isinstance(one, Guess) and (one.read or one.reads or one.write) and one.id != "precision"
        return not (moves_fields and problem.error < _SMALL_ERROR) and (leads is None or (one.id, one.about) in leads)

    search = Search(problem)
    inner = Search(equation) if equation else search
    has_parts = leads is None or any("=" in about for _, about in leads)
    has_parameters = leads is None or any(cause in ("parameter", "boundary") for cause, _ in leads)
    sources = (
        multigrid_slips,
        rounded_inputs,
        slips,
        *[other_formulas] * has_parts,
        *[other_parameters] * has_parameters,
    )
    candidates = [one for source in sources for one in source(problem) if is_wanted(one)]
    misfit = search.plain_misfit if problem.is_field else problem.error / _SMALL_ERROR
    for rarity in (COMMON, RARE):
        has_layout = has_parts and not search.has_single_cause and misfit > _SCRAMBLED * rarity / RARE
        layouts = [pair for pair in (other_layouts(problem, rarity) if has_layout else ()) if is_wanted(pair[0])]
        layouts.sort(key=lambda pair: pair[0].id == "site-order" and not pair[0].eager)  # These are the many.
        search.add_views((guess, undo) for guess, undo in layouts if undo)
        candidates += [one for one, undo in layouts if not undo and (one.rarity < RARE or misfit > _SCRAMBLED)]
        if rarity == RARE and not search.found and problem.kind.has_spin and problem.inputs(has_spin):
            is_lead = misfit > _SCRAMBLED / 2 and (leads is None or ("gamma-basis", "fitted") in leads)
            candidates[:0] = fitted_basis(inner.problem) if is_lead and inner.can_run(16) else ()
        now = [one for one in candidates if (one.rarity < RARE) == (rarity < RARE)]
        search.singles(one for one in now if isinstance(one, Guess) and not one.needs_run)
        if inner.problem.wrong.any() and not (equation and search.has_single_cause):
            inner.singles(one for one in now if isinstance(one, Unknown) or one.needs_run)
            _confirm(inner, search)
    return search, inner


def _confirm(inner: Search, outer: Search) -> None:
    """Solve only for what explains the equation."""
    if inner is not outer:
        for explanation in _best(inner.found)[:3]:
            outer.attempt(explanation.guesses)
        inner.found.clear()


def _of_terms(problem: Problem) -> list[Explanation]:
    return fit_terms(problem) if problem.call.entry.group == SU3 else of_other_groups(problem)


def _of_inverted_operator(equation: Problem) -> Iterator[Explanation]:
    """A solver may stop well above the tolerance, so only the fault itself has to be fitted."""
    loose = Problem(equation.reruns, equation.output, max(equation.tolerance, equation.error / _ABOVE_RESIDUAL))
    for one in _of_terms(loose):
        parts = [part._replace(text=f"in the operator that was inverted, {part.text}") for part in one.parts]
        rest = "; what remains is taken for the solver's own residual" * (one.residual > equation.tolerance)
        yield replace(one, parts=(*parts[:-1], parts[-1]._replace(text=parts[-1].text + rest)), guesses=())


def _reweighs_addend(problem: Problem, one: Explanation) -> bool:
    """Another `a` in x + a·Oψ, with a factor before all, is a roundabout way to say that x has another weight."""
    roles = {name: setting.role for name, setting in problem.call.entry.settings.items()}
    refits_factor = any(part.id == "parameter" and roles.get(part.about) is Role.FACTOR for part in one.parts)
    return refits_factor and any(part.id == "scale" for part in one.parts)


def _fewest(found: Collection[Explanation]) -> float:
    return min((one.changes for one in found), default=float("inf"))


def _best(found: Collection[Explanation]) -> list[Explanation]:
    """Keep the accounts with the fewest changes. Of those, the terms come last, and the everyday slips first."""
    fewest = [one for one in found if one.changes == _fewest(found)]
    good = _ABOUT_AS_GOOD * max(min((one.residual for one in fewest), default=0.0), 1e-14)

    def plainness(one: Explanation) -> tuple[float, ...]:
        return "terms" in one.where, one.residual > good, sum(part.rarity for part in one.parts)

    return sorted(fewest, key=plainness)
