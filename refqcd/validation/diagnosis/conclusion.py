"""Putting the explanations and the observations of a wrong result together."""

import contextlib
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from refqcd_backends import RefqcdError

from ...catalogue.even_odd_forms import FORMS
from ...catalogue.roles import Role
from ..comparison.results import Cause
from ..comparison.user_output import UserOutput
from .accounts import Accounts, accounts_of
from .explanations import Explanation, Part
from .faces import Faces, confinement
from .fields import by_site
from .findings import Diagnosis, Lead
from .location import locate
from .problem import Problem, Reruns
from .terms import broken_symmetries
from .wording import listed, sentence


def diagnose(
    subject: UserOutput, tolerance: float, leads: Collection[Lead] | None = None, *, seconds: float = 1.0
) -> Diagnosis:
    """Explain and locate the difference between a user's outputs and the reference, which exceeds `tolerance`.

    Of several wrong outputs the first of the largest is examined, since the others may follow from it.
    With `leads` nothing else is searched, and there may be no cause. `seconds` is about how long the guesses take
    on the default lattice.
    """
    problems = [
        Problem(Reruns(subject, seconds), name, tolerance) for name in subject.reference.outputs if name in subject.got
    ]
    failing = [problem for problem in problems if problem.wrong.any() or not problem.finite.all()]
    failing = failing or [max(problems, key=lambda problem: problem.error)]
    problem = max(failing, key=lambda problem: (not problem.finite.all(), problem.want.size))
    errors = np.where(problem.finite, problem.errors, np.inf)
    # A difference that only just passed the tolerance may round the other way here.
    located, where = locate(problem, problem.wrong | ~problem.finite | (errors == errors.max()), errors)
    causes = [] if problem.finite.all() else [_non_finite(problem)]
    faces, accounts = confinement(problem, problem.wrong, problem.want), Accounts([])
    if problem.wrong.any() and problem.error < 1e100 and (leads is None or leads):
        accounts = accounts_of(problem, faces, leads)
    explanations, where["search_complete"], effort = accounts
    for explanation in explanations[::-1]:
        where |= explanation.where
    if faces:
        where |= {"faces": faces.names, "rank_grid": list(faces.ranks), "rank_grid_inferred": faces.inferred}
        explanations = _with_halo(problem, faces, explanations)
    causes += _causes(problem, explanations, is_one_of_several=len(problems) > 1)
    if not causes and leads is None:
        text = "; ".join(
            ["no known cause fits", *broken_symmetries(problem), *located[1:], located[0], *_advice(problem, accounts)]
        )
        causes = [Cause("unexplained", sentence(text), None)]
    observations = tuple(map(sentence, [*located, *_other_outputs(problem, problems, failing, explanations)]))
    found = {(part.id, part.about) for one in explanations if one.guesses or not one.where for part in one.parts}
    error_map = by_site(errors) if problem.is_field else None
    return Diagnosis(tuple(causes), observations, where, error_map, frozenset(found - {("halo", "")}), effort)


def _non_finite(problem: Problem) -> Cause:
    broken = ~problem.finite
    kinds = [name for name, test in (("NaN", np.isnan), ("infinity", np.isinf)) if test(problem.got).any()]
    text = f"{np.count_nonzero(broken)} of {broken.size} elements of {problem.output} hold {listed(kinds)}"
    if problem.is_field and not broken.all():
        worst, *spread = locate(problem, broken, broken * 1.0)[0]
        text = "; ".join([text, *spread, worst.replace("the worst element", "the first")])
    if not broken.all():
        text += "; the finite ones are " + ("not all right either" if problem.wrong.any() else "right")
    return Cause(
        "non-finite", text + ". This locates the fault, and does not name it.", None if broken.all() else problem.error
    )


def _with_halo(problem: Problem, faces: Faces, explanations: list[Explanation]) -> list[Explanation]:
    """Wrong terms on faces are a fault of the halo, unless they are mere phases at the lattice's boundary."""
    terms = [part.text for one in explanations[:1] if one.where for part in one.parts]
    text = "; ".join([faces.text, *(terms if explanations else ["this locates the fault, and does not name it"])])
    halo = Explanation((Part("halo", text),), faces.elsewhere(problem.errors))
    records = [record for one in explanations[:1] for record in one.where.get("terms", ())]
    # In blocks so thin any slice lies at a face, so they are believed only for one direction and with nothing better.
    thin = [
        mu for mu, ranks in enumerate(faces.ranks) if faces.inferred and ranks > 1 and faces.extents[mu] <= 2 * ranks
    ]
    if len(thin) > (0 if records else 1):
        return explanations
    is_halo = records and (max(faces.ranks) > 1 or any("weight" not in record["changes"] for record in records))
    return [halo, *explanations] if is_halo else [*explanations, halo]


def _causes(problem: Problem, explanations: Sequence[Explanation], *, is_one_of_several: bool) -> list[Cause]:
    """List each cause once. One that needs another to remove the difference says so."""
    causes: dict[Lead, Cause] = {}
    for one in explanations:
        typed = list(_override(problem, one))
        for part in one.parts if not (typed and one.parts[0].id == "convention") else ():
            same = [other.text for other in one.parts if other.id == part.id]
            others = [other.text for other in one.parts if other.id != part.id]
            text = ", and ".join(same) + (f" (and also: {'; '.join(others)})" if others else "")
            if is_one_of_several:
                named = text.replace("the output ", f"the output {problem.output} ")
                text = named if named != text else f"for the output {problem.output}, {text}"
            about = part.about if part.id == "parameter" and len(same) == 1 else ""
            causes.setdefault((part.id, about), Cause(part.id, sentence(text), one.residual))
        for cause in typed:
            causes.setdefault(("convention", cause.text), cause)
    return list(causes.values())


def _override(problem: Problem, explanation: Explanation) -> Iterator[Cause]:
    """Give the part of the convention that says the same as an explanation, if the check passes with it."""
    statement, guess = problem.user.statement, next(iter(explanation.guesses), None)
    if statement and guess and guess.part and len(explanation.parts) == 1:
        part, value = guess.part
        with contextlib.suppress(RefqcdError):
            if typed := statement.override_that_passes(part, value, guess.needs_run):
                text = f"The convention's part {part} is {value}: it passes with {typed}"
                yield Cause("convention", text, explanation.residual)


def _advice(problem: Problem, accounts: Accounts) -> Iterator[str]:
    """Say what to look at next, from what the kernel declares."""
    call, entry, form = problem.call, problem.call.entry, problem.call.value(Role.FORM)
    if not accounts.is_complete:
        yield "the rarer guesses were left out for their cost"
    if (
        problem.is_field
        and problem.error < 5e-3
        and np.count_nonzero(problem.wrong) > np.count_nonzero(problem.want) / 2
    ):
        yield "an error so small may be that of a shorter format; if that is meant, state the precision"
    used = [name for name in entry.uses if isinstance(name, str)]
    if entry.inverts:
        yield f"check the operator {entry.inverts} next"
    elif form and FORMS[form].terms and entry.stages.are_own_forms:
        blocks = dict.fromkeys(block for term in FORMS[form].terms for block in term)
        yield f"dump the stages next: the forms {listed(blocks)}, for which `refqcd export` writes cases"
    elif call.value(Role.STEPS, 1) > 1:
        yield f"dump the result of one step next, with {entry.name_of(Role.STEPS)}=1"
    elif stages := list(filter(None, dict.fromkeys([entry.stages.hop, entry.stages.numerator, *used]))):
        yield f"dump {listed(stages)} next, on which it builds"


def _other_outputs(
    examined: Problem, problems: Sequence[Problem], failing: Sequence[Problem], explanations: Sequence[Explanation]
) -> Iterator[str]:
    if right := [problem.output for problem in problems if problem not in failing]:
        yield f"of the other outputs, {listed(right)} {'are' if len(right) > 1 else 'is'} right"
    guesses = [guess for one in explanations[:1] for guess in one.guesses if guess.write is None]
    for problem in (other for other in failing if other is not examined):
        model = problem.model(guesses) if guesses and problem.finite.all() else None
        same = model is not None and problem.errors_of(problem.got, model).max() <= problem.tolerance
        reason = "for the same reason" if same else "and was not examined"
        how = f"is wrong too, by {problem.error:.1e}," if problem.finite.all() else "is not finite either,"
        yield f"the output {problem.output} {how} {reason}"
