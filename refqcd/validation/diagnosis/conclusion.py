"""Putting the explanations and the observations of a wrong result together."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..comparison.results import Cause
from ..comparison.user_output import UserOutput
from .explanations import Explanation, Part
from .faces import confinement
from .fields import by_site
from .findings import Diagnosis
from .hops import fit_hops
from .location import locate
from .problem import OutOfTimeError, Problem, Reruns
from .relations import relations
from .rounding import like_a_short_format, lower_precision
from .search import Search
from .wording import listed, sentence

DIAGNOSIS_SECONDS = 25.0
"""After this long no new run of the reference is started."""
_ABOUT_AS_GOOD = 30


def diagnose(subject: UserOutput, tolerance: float, *, seconds: float = DIAGNOSIS_SECONDS) -> Diagnosis:
    """Explain and locate the difference between a user's outputs and the reference, which exceeds `tolerance`.

    Of several wrong outputs the largest is examined, since sums follow from fields and not the other way round.
    """
    reruns = Reruns(subject, seconds)
    problems = [Problem(reruns, name, tolerance) for name in subject.got]
    failing = [problem for problem in problems if problem.wrong.any() or not problem.finite.all()]
    failing = failing or [max(problems, key=lambda problem: problem.error)]
    problem = max(failing, key=lambda problem: (not problem.finite.all(), problem.want.size, problem.error))
    errors = np.where(problem.finite, problem.errors, np.inf)
    # A difference that only just passed the tolerance may round the other way in the reruns.
    located, where = locate(problem, problem.wrong | ~problem.finite | (errors == errors.max()), errors)
    causes = [] if problem.finite.all() else [_non_finite(problem)]
    findings: list[str] = []
    remarks: list[str] = []
    explanations: list[Explanation] = []
    if problem.is_field and not problem.got.any():  # No guess is worth trying on a field that was never written.
        findings = relations(problem)
    elif problem.wrong.any():
        explanations, findings, remarks = _examine(problem, where)
        causes += _causes(explanations, problem.output if len(problems) > 1 else None)
    if not causes:
        text = "; ".join(["no known cause fits", *findings, *located[1:], located[0], *remarks])
        causes = [Cause("unexplained", sentence(text), None)]
    remarks += _other_outputs(problem, problems, failing, explanations)
    observations = tuple(map(sentence, [*located, *findings, *remarks]))
    return Diagnosis(tuple(causes), observations, where, by_site(errors) if problem.is_field else None)


def _non_finite(problem: Problem) -> Cause:
    broken = ~problem.finite
    kinds = [name for name, test in (("NaN", np.isnan), ("infinity", np.isinf)) if test(problem.got).any()]
    text = f"{np.count_nonzero(broken)} of {broken.size} elements of {problem.output} hold {listed(kinds)}"
    if problem.is_field and not broken.all():
        worst, *spread = locate(problem, broken, broken * 1.0)[0]
        text = "; ".join([text, *spread, worst.replace("the worst element", "the first")])
    if not broken.all():
        text += "; the finite ones are " + ("not all right either" if problem.wrong.any() else "right")
    return Cause("non-finite", text + ".", None if broken.all() else problem.error)


def _examine(problem: Problem, where: dict[str, Any]) -> tuple[list[Explanation], list[str], list[str]]:
    """Return the explanations, exact findings that are no explanation, and remarks on the search."""
    faces = confinement(problem, problem.wrong, problem.want)
    rounding = lower_precision(problem, problem.got, problem.want)
    search = Search(problem)
    search.run(pairs=not (faces or rounding))
    explanations = _best(search.found)
    findings = [] if explanations or rounding else relations(problem)
    if not rounding and (faces or not explanations):
        problem.reruns.extend()
        with contextlib.suppress(OutOfTimeError):
            hops, where["hops"] = fit_hops(problem)
            findings = findings or hops or _equation_findings(search.equation)
            if not explanations and (partial := search.attempts.partial()):
                findings.insert(0, f"at the wrong elements, but not at all others, it is as if {partial.text}")
    if faces:
        where |= {"faces": faces.names, "rank_grid": list(faces.ranks), "rank_grid_inferred": faces.inferred}
        halo = Part("halo", "; ".join([faces.text, *findings]))
        explanations.append(Explanation((halo,), faces.elsewhere(problem.errors)))
    if rounding and not explanations:
        explanations.append(Explanation((Part("precision", rounding),), problem.error))
    remarks = [] if explanations else [*_nearest(search), *like_a_short_format(problem)]
    where["search_complete"] = not search.cut_short
    if search.cut_short:
        remarks.append(f"the search was cut short after {problem.reruns.spent:.0f} s; a smaller lattice lets it finish")
    return explanations, findings, remarks


def _equation_findings(equation: Problem | None) -> list[str]:
    """A wrong solution is wrong everywhere, but its residual lies where the operator's fault does."""
    if equation is None:
        return []
    if not equation.wrong.any():
        return ["it solves the equation to the tolerance, so the solver stopped a little early for this system"]
    faces = confinement(equation, equation.wrong, equation.want)
    residual = f"the true residual reaches {equation.error:.1e}" + (f", and in it {faces.text}" if faces else "")
    equation.reruns.extend()
    return [residual, *(f"in the operator that was inverted, {clause}" for clause in fit_hops(equation)[0])]


def _best(found: Sequence[Explanation]) -> list[Explanation]:
    """Keep the explanations with the fewest causes. Sort those that are about as good as the best by plainness."""
    good = _ABOUT_AS_GOOD * max(min((one.residual for one in found), default=0.0), 1e-14)
    ordered = sorted(found, key=lambda one: (len(one.causes), one.residual > good, one.plainness))
    return [one for one in ordered if len(one.causes) == len(ordered[0].causes)]


def _causes(explanations: Sequence[Explanation], output: str | None) -> list[Cause]:
    """List each cause once. One that needs another to remove the difference says so."""
    causes: dict[tuple[str, str], Cause] = {}
    for explanation in explanations:
        texts: dict[tuple[str, str], list[str]] = {}
        for part in explanation.parts:
            texts.setdefault((part.id, part.about), []).append(part.text)
        for key, own in texts.items():
            others = [text for other, theirs in texts.items() if other != key for text in theirs]
            text = ", and ".join(own) + (f" (and also: {'; '.join(others)})" if others else "")
            if output is not None:
                named = text.replace("the output ", f"the output {output} ")
                text = named if named != text else f"for the output {output}, {text}"
            causes.setdefault(key, Cause(key[0], sentence(text), explanation.residual))
    return list(causes.values())


def _nearest(search: Search) -> list[str]:
    nearest = search.attempts.nearest()
    if nearest is None:
        return []
    clauses = ", and ".join(part.text for part in nearest.parts)
    return [f"the nearest guess still leaves a typical error of {nearest.misfit:.1e}, and is no explanation: {clauses}"]


def _other_outputs(
    examined: Problem, problems: Sequence[Problem], failing: Sequence[Problem], explanations: Sequence[Explanation]
) -> list[str]:
    right = [problem.output for problem in problems if problem not in failing]
    clauses = [f"of the other outputs, {listed(right)} {'are' if len(right) > 1 else 'is'} right"] if right else []
    guessed = examined.reruns.run(explanations[0].guesses) if explanations and len(failing) > 1 else {}
    for problem in failing:
        if problem is not examined:
            same = problem.output in guessed and problem.matches(guessed[problem.output])
            reason = "for the same reason" if same and problem.finite.all() else "and was not examined"
            clauses.append(f"the output {problem.output} is wrong too, by {problem.error:.1e}, {reason}")
    return clauses
