"""The slips that no convention describes, chosen by the kinds of a kernel's fields and the roles of its parameters."""

import functools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from refqcd_backends import lattice_extents

from ...algebra.gamma import GAMMA
from ...catalogue.even_odd_forms import FORMS, FULL
from ...catalogue.roles import Role
from ...conventions.formulas import BASES
from .fields import any_field, halves_exchanged, has_slices, has_spin, is_fermion, is_links, is_matter
from .problem import COMMON, EVERYDAY, RARE, Guess, Problem
from .wording import AXES, listed


def slips(problem: Problem) -> Iterator[Guess]:
    """List all that apply."""
    for source in (_switches, _conjugates, _spins, _halves, _slices, _phase_on_other_slice):
        yield from source(problem)


def _switches(problem: Problem) -> Iterator[Guess]:
    call = problem.call
    if (dagger := call.value(Role.DAGGER)) is not None:
        texts = ["the adjoint was applied, although it was not asked for", "the adjoint was asked for, and not applied"]
        if call.value(Role.NORMAL):
            texts = ["it is M M†, where M† M was asked for", "it is M† M, where M M† was asked for"]
        yield Guess("dagger", texts[dagger], native=call.changes({Role.DAGGER: not dagger}))
    name = call.value(Role.FORM, FULL)
    for other, form in FORMS.items() if name != FULL else ():
        if other not in (name, FULL):
            text = f"it is {form.noun} {form.formula}, not {FORMS[name].noun} {FORMS[name].formula}"
            rarity = EVERYDAY if bool(form.schur) == bool(FORMS[name].schur) else RARE
            yield Guess("schur-form", text, rarity, native=call.changes({Role.FORM: other}))


def _conjugates(problem: Problem) -> Iterator[Guess]:
    if problem.inputs(is_links):
        yield Guess("links-transposed", "the links were read transposed", read=np.matrix_transpose, among=is_links)
        yield Guess("links-conjugated", "the links were read complex conjugated", read=np.conj, among=is_links)
    if not problem.is_real:
        yield Guess("conjugated", "the output is the complex conjugate", write=np.conj)
    elif problem.want.ndim == 1 and (size := problem.want.size) > 1:
        # A complex sum takes two places in a real vector, and they share the magnitude of its terms.
        sizes = np.asarray(problem.magnitudes)
        sizes = sizes if sizes.size == size else np.arange(size) * (size > 2)
        signs = np.where(np.r_[False, np.diff(sizes) == 0], -1.0, 1.0)
        yield Guess("conjugated", "the sum is the complex conjugate", write=functools.partial(np.multiply, signs))
    if problem.inputs(is_matter):
        yield Guess("conjugated", "the input is conjugated", RARE, "input", read=np.conj, among=is_matter)


def _spins(problem: Problem) -> Iterator[Guess]:
    basis = functools.partial(Guess, "gamma-basis", among=has_spin)
    for name, matrix in list(BASES.items())[1:]:
        there, back = (functools.partial(np.matmul, own) for own in (matrix, matrix.T))
        if problem.kind.has_spin:
            yield basis(f"the output is in the {name} basis", COMMON, f"{name} output", write=back)
        if problem.inputs(has_spin):
            yield basis(f"the input is taken to be in the {name} basis", RARE, f"{name} input", read=there)


def fitted_basis(problem: Problem) -> Iterator[Guess]:
    """Find the spin matrix S with S·output = kernel(S·input). That is linear in S, and so takes 16 runs."""
    columns = []
    for unit in np.eye(16).reshape(16, 4, 4):
        if (model := problem.model([Guess("", "", read=functools.partial(np.matmul, unit), among=has_spin)])) is None:
            return
        columns.append((unit @ problem.got - model).ravel()[: 1 << 15])
    _, sizes, solutions = np.linalg.svd(np.nan_to_num(np.stack(columns, axis=1)), full_matrices=False)
    if np.count_nonzero(sizes <= 1e-2 * sizes[0]) != 1:  # A site term that many bases would give has other names.
        return
    left, _, right = np.linalg.svd(solutions[-1].conj().reshape(4, 4))
    there, back = (functools.partial(np.matmul, matrix) for matrix in (left @ right, (left @ right).conj().T))
    overlaps = np.array([np.trace(back(gamma @ left @ right) @ gamma).real / 4 for gamma in GAMMA])
    text, flipped = "the gamma matrices are those of a basis that has no name here", np.flatnonzero(overlaps < 0)
    if flipped.size and np.allclose(np.abs(overlaps), 1, atol=1e-4):
        text = f"{listed(f'γ{AXES[mu]}' for mu in flipped)} {'have' if flipped[1:].size else 'has'} the opposite sign"
    yield Guess("gamma-basis", text, RARE, "fitted", read=there, among=has_spin, write=back, free=16)


def _halves(problem: Problem) -> Iterator[Guess]:
    parity, matter = problem.call.value(Role.PARITY), is_matter if problem.inputs(is_matter) else any_field
    text, write = "the even and the odd half of the {} are exchanged", halves_exchanged if problem.is_field else None
    if parity is not None and problem.call.inputs:
        asked, other = ("even", "odd") if parity == 0 else ("odd", "even")
        flipped = functools.partial(Guess, "parity", native=problem.call.changes({Role.PARITY: 1 - parity}))
        yield flipped(f"the result is that for the {other} sites, not the {asked} ones")
        words = f"the half-volume fields were indexed as if the {asked} sites were the {other} ones"
        yield flipped(words, about="indexed", read=halves_exchanged, among=matter, write=write)
    if write:
        yield Guess("parity", text.format("output"), COMMON, "output", write=write)
    for which, group in {"input": matter, "links": is_links}.items():
        if problem.inputs(group):
            yield Guess("parity", text.format(which), RARE, which, read=halves_exchanged, among=group)


def _phase_on_other_slice(problem: Problem) -> Iterator[Guess]:
    """A code that puts the phase of t on an early slice may miss it by one. That changes each fermion by a phase."""
    statement = problem.user.statement
    angles = statement.kernel.frame.angles if statement else None
    if not angles or not angles.first[3] or not problem.inputs(is_fermion):
        return
    extents, stated = lattice_extents(problem.call.inputs[0]), angles.first_slices[3]
    for t in sorted({0, 1, stated - 1, stated + 1}.intersection(range(extents[3])) - {stated}):
        change = replace(angles, first_slices=(0, 0, 0, t)).site_phases(extents) / angles.site_phases(extents)
        there, back = (functools.partial(np.multiply, phases) for phases in (change, change.conj()))
        text = f"the boundary phase in t is on the links that leave the slice t = {t}, not t = {stated}"
        write = back if problem.kind.is_fermion else None
        yield Guess("boundary", text, COMMON, f"slice {t}", read=there, among=is_fermion, write=write)


def _slices(problem: Problem) -> Iterator[Guess]:
    flip, call = functools.partial(np.flip, axis=-7), problem.call
    write, parity = flip if problem.kind.has_slices else None, call.value(Role.PARITY)
    if write:
        yield Guess("s-reversed", "the output has s reversed", about="output", write=write)
    if problem.inputs(has_slices):
        # Where s counts towards the parity, reversing an even number of slices changes that too.
        counts = parity is not None and call.value(Role.PARITY_COUNTS_S, call.entry.parity_counts_s)
        native = call.changes({Role.PARITY: 1 - parity}) if counts else {}
        reversed_s = functools.partial(Guess, "s-reversed", read=flip, among=has_slices, native=native)
        yield reversed_s("the coordinate s runs the other way in the input and the output", write=write)
        yield reversed_s("the input is read with s reversed", COMMON, "input")
