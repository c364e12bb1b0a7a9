"""Choosing the cases that someone's code is to compute."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from refqcd_backends import (
    Array,
    Backend,
    FieldError,
    ParameterError,
    bounded_memory,
    get_backend,
    held_by,
    lattice_extents,
)

from ...catalogue import CATALOGUE, Entry
from ...catalogue.built_inputs import built_inputs
from ...catalogue.convention_kernel import stated_parameters, stated_values
from ...catalogue.entry import Params
from ...catalogue.groups import group_of, group_parameters, own_group_parameters, split_group
from ...catalogue.inputs import ROUGH, Lattice
from ...catalogue.layout_parameters import check_agrees_with_layout, fixed_by_layout
from ...catalogue.right_hand_sides import RHS, count_in, read_count
from ...catalogue.variants import combinations_to_check, other_link_types
from ...conventions.arrangement import HostArray
from ...conventions.named import NATIVE, Convention, get_convention, split_parts
from ...conventions.registry import kernel_word, unknown_kernel
from ...lattice.kinds import ANY_FIELD, LINKS, default_kind
from ...parameters import find_name, is_selected, read_as, read_parameters, whole_numbers
from ..folders.cases import selected_cases
from ..folders.user_fields import read_user_field, read_user_links
from ..sampling.windowed_kernel import check_sampled_group, check_slots
from ..sampling.windows import stand_in
from .chosen_group import entries_in, in_its_type, stated_group
from .large_inputs import SeededInputs, drawing_on, holder_of_export
from .requested_case import RequestedCase
from .sampled_folder import entries_to_sample, write_sampled_folder
from .stages import stages_of
from .writing import write_folder

PathName = str | os.PathLike[str]


def export(
    kernels: str | Sequence[str],
    out: PathName,
    *,
    convention: str | Convention = NATIVE,
    override: Mapping[str, Any] | None = None,
    params: Params | None = None,
    extents: Sequence[int] | None = None,
    ls: int | None = None,
    seed: int = 0,
    gauge: PathName | Array = None,
    inputs: Mapping[str, PathName | Array] | None = None,
    variants: bool = False,
    stages: bool = True,
    overwrite: bool = False,
    backend: str | Backend = "numpy",
    rhs: int | None = None,
    sampled: bool = False,
    block_sums: bool = False,
    colours: int | None = None,
    representation: str | None = None,
) -> list[str]:
    """Write a case folder of inputs for someone else's code to fill in, and return the names of its cases.

    `kernels` are names from the catalogue, or globs on kernel or family. Each gives one case with its plain
    parameters, or with `variants` one for each of its variants; `params` replace values, as the convention names
    them. Inputs are rough seeded fields, unless `gauge` or `inputs` (by name, with native axes) bring others;
    prepared fields are built from `gauge`. Files are raw unless `override` has `files="npy"`. With `stages`, each
    stage of a composed operator is a case too. With `rhs`, fermion fields hold so many right-hand sides.
    Your own `inputs` may bring them as a first axis. With `sampled`, that code generates the inputs itself and writes
    its outputs at some sites only, so the lattice may have any size; `block_sums` adds sums that cover all sites.
    `colours` is the N of SU(N), by default that of your own links or else 3, and `representation` is the fermions'.
    Large fields are made slab by slab, and nothing is written if the disk cannot hold them.
    """
    convention = _for_export(convention, override)
    kernels = [kernels] if isinstance(kernels, str) else kernels
    entries, backend = _entries(kernels), get_backend(backend)
    seed = read_as(whole_numbers(1, 0), "the seed", seed)
    if sampled or block_sums:
        entries = entries_to_sample(
            entries, kernels, is_asked_for=sampled, has_fields=bool(inputs) or gauge is not None
        )
        check_slots((1 if ls is None else read_as(whole_numbers(1, 1), "Ls", ls)) * (read_count(rhs) or 1))
    kinds = {name: kind for entry in entries for name, kind in entry.inputs.items()}
    brought = {find_name("input", name, kinds): field for name, field in (inputs or {}).items()}
    own = {
        name: read_user_field(x, may_be_real=kinds[name].is_represented and kinds[name].is_matrices)
        for name, x in brought.items()
    }
    links = None
    if gauge is not None:
        of_links = _inputs_of_links(entries, own)
        configuration = read_user_links(gauge, colours=colours)
        configuration.check_boundaries(entries)
        links = configuration.links
        own |= dict.fromkeys(of_links, links)
    known = dict.fromkeys(name for entry in entries for name in stated_parameters(entry, convention.formulas))
    stated, params = stated_group(colours, representation, params or {}, known, links)
    group = group_of(map(kinds.__getitem__, own), [field.shape for field in own.values()], stated)
    if sampled:
        check_sampled_group(group)
    entries = entries_in(group, entries, kernels)
    own = {name: in_its_type(name, field, kinds[name], group) for name, field in own.items()}
    params = {find_name("parameter", name, known): value for name, value in params.items()}
    sizes, wholes = {}, {}
    for entry in entries:
        wholes[entry] = read_as(whole_numbers(4, 1), "the extents", _extents_of(entry) if extents is None else extents)
        given = [name for name in entry.inputs if name in own]
        count = read_count(rhs) or count_in((entry.inputs[name] for name in given), [own[name].shape for name in given])
        sizes[entry] = _lattice(entry, stand_in(wholes[entry]) if sampled else extents, ls, own, links), count
    holder = get_backend("numpy") if sampled else holder_of_export(sizes, convention.layout, Path(out))
    with bounded_memory(Path(out), needed=holder.blocked):
        own = {name: held_by(holder, field) for name, field in own.items()}
        links = None if links is None else held_by(holder, links)
        seeded, requested = SeededInputs(drawing_on(holder, backend), convention.layout, seed), []
        sampled_extents: list[tuple[int, ...]] = []
        for entry, (lattice, count) in sizes.items():
            built = {} if links is None else built_inputs(entry, links, convention, backend, given=own)
            fields = own | {name: convention.layout.suited(field, entry.inputs[name]) for name, field in built.items()}
            fixed = own_group_parameters(entry, stated) | params
            for one in _cases_of(entry, convention, fixed, lattice, seeded, fields, count, variants=variants):
                requested += [one, *(stages_of(one, backend) if stages else ())]
            sampled_extents += [wholes[entry]] * (len(requested) - len(sampled_extents))
        if sampled:
            both = list(zip(requested, sampled_extents, strict=True))
            return write_sampled_folder(Path(out), both, seed, backend, block_sums=block_sums, overwrite=overwrite)
        if unused := [name for name in own if not any(own[name] is field for one in requested for field in one.fields)]:
            raise ParameterError(f"with these parameters no case takes the input {unused[0]}")
        return write_folder(Path(out), requested, convention.layout, backend, overwrite=overwrite)


def _inputs_of_links(entries: Sequence[Entry], given: Collection[str]) -> set[str]:
    """Name the inputs that a gauge field is. Refuse one that nothing would be made of."""
    of_links = {name for entry in entries for name, kind in entry.inputs.items() if kind == LINKS}
    wanted = of_links or {name for entry in entries for name in entry.built_by}
    if not wanted:
        raise ParameterError("a gauge field is given, but no chosen kernel takes links, or fields built of them")
    if of_links.intersection(given) or wanted.issubset(given):
        raise ParameterError(f"a gauge field is given, but the input {min(wanted.intersection(given))} is given too")
    return of_links


def export_cases(
    folder: PathName,
    out: PathName,
    *,
    only: Sequence[str] = (),
    layout: str | None = None,
    override: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    backend: str | Backend = "numpy",
) -> list[str]:
    """Export the cases of an existing manifest with their inputs, in the layout of the convention `layout`.

    By default that is the manifest's own convention. This gives cases in QUDA's or Grid's own kernel names.
    Of the formulas, `override` may change the `basis`, into which the inputs are then converted.
    """
    cases, requested = selected_cases(Path(folder), only), []
    formulas, parts = split_parts(override or {})
    if formulas.keys() - {"basis"}:
        raise ParameterError(f"a manifest's cases keep their formulas, so {', '.join(formulas)} cannot be overridden")
    stored = _for_export(layout or cases[0].convention, {}).layout.overridden(parts)
    fields: dict[Any, HostArray] = {}
    holders = [case.holder() for case in cases]
    for case, holder in zip(cases, holders, strict=True):
        with case.naming_errors():
            kernel = case.resolve()
            if not kernel.frame.angles:  # Otherwise the native boundary holds the code's further angles too.
                check_agrees_with_layout(kernel.entry, stored, kernel.params)
            arrays, parities = case.read_inputs(kernel, holder)[0], kernel.input_parities
            case = replace(case, formulas=case.formulas.overridden(formulas))
            if formulas:
                frame, described = case.resolve().frame, zip(arrays, kernel.input_kinds, strict=True)
                arrays = [frame.from_native(kernel.frame.to_native(array, kind), kind) for array, kind in described]
        halves = [(parity, kernel.five_dimensional) if case.storage.inputs.half else None for parity in parities]
        inputs = tuple(
            (key, array if formulas else fields.setdefault((key, half), array))
            for key, half, array in zip(case.inputs, halves, arrays, strict=True)
        )
        convention = Convention(case.convention, case.formulas)
        params = split_group(case.params, kernel.entry.parameters)[1] | group_parameters(kernel.entry)
        one = RequestedCase(case.name, case.family, convention, case.kernel, params, inputs, case.outputs)
        is_stage = any(other.name == case.stage_of for other in cases)
        requested.append(replace(one, stage_of=case.stage_of, stage=case.stage) if is_stage else one)
    with bounded_memory(Path(out), needed=any(holder.blocked for holder in holders)):
        return write_folder(Path(out), requested, stored, get_backend(backend), overwrite=overwrite)


def _for_export(convention: str | Convention, override: Mapping[str, Any] | None) -> Convention:
    return get_convention(get_convention(convention, files="raw"), **(override or {}))


def _entries(patterns: Sequence[str]) -> list[Entry]:
    """A kernel's name chooses that kernel alone, even if a family has the same name."""
    if not patterns:
        raise ParameterError("name at least one kernel; `refqcd list` shows them all")
    chosen: dict[str, Entry] = {}
    for pattern in patterns:
        exact = [entry for entry in CATALOGUE.values() if entry.name.lower() == pattern.strip().lower()]
        matches = exact or [entry for entry in CATALOGUE.values() if is_selected([pattern], entry.name, entry.family)]
        if not matches:
            raise unknown_kernel(pattern, CATALOGUE)
        chosen |= {entry.name: entry for entry in matches}
    return list(chosen.values())


def _extents_of(entry: Entry) -> tuple[int, ...]:
    return entry.exported_extents or entry.lattice.extents


def _lattice(
    entry: Entry, extents: Sequence[int] | None, ls: int | None, own: Mapping[str, HostArray], links: HostArray | None
) -> Lattice:
    """The user's own fields set the extents and Ls, and must agree with each other and with what is asked for."""
    on_blocks = [name for name, kind in entry.inputs_for({}).items() if max(kind.block) > 1]
    fields = [links, *(field for name, field in own.items() if name not in on_blocks)]
    all_extents = {tuple(lattice_extents(field)) for field in fields if field is not None}
    sliced = [own[name] for name, kind in entry.inputs.items() if name in own and kind.has_slices]
    all_ls = {field.shape[-7] for field in sliced if field.ndim > 6}
    all_extents |= set() if extents is None else {read_as(whole_numbers(4, 1), "the extents", extents)}
    all_ls |= set() if ls is None else {read_as(whole_numbers(1, 1), "Ls", ls)}
    for name, values in (("extents (x, y, z, t)", all_extents), ("Ls", all_ls)):
        if len(values) > 1:
            raise FieldError(f"the fields and options disagree on the {name}: {' and '.join(map(str, values))}")
    return Lattice(next(iter(all_extents), _extents_of(entry)), next(iter(all_ls), entry.lattice.ls), entry.group)


def _cases_of(
    entry: Entry,
    convention: Convention,
    params: Params,
    lattice: Lattice,
    seeded: SeededInputs,
    own: Mapping[str, HostArray],
    right_hand_sides: int,
    *,
    variants: bool,
) -> Iterator[RequestedCase]:
    parameters, values = (
        stated_parameters(entry, convention.formulas),
        stated_values(entry, convention.formulas, lattice),
    )
    given = fixed_by_layout(entry, convention.layout) | {n: value for n, value in params.items() if n in parameters}
    plain = {name: first for name, (first, *_) in values.items()} | given
    rows: list[Params] = [read_parameters(parameters, plain, [(lattice.ls, *lattice.extents, 4, 3)])]
    check_agrees_with_layout(entry, convention.layout, rows[0])
    link_types = [ROUGH]
    if variants:
        rows = combinations_to_check(entry, values | {name: (rows[0][name],) for name in given}, lattice) or rows
        link_types += () if any(entry.inputs.get(name) == LINKS for name in own) else other_link_types(entry)
    listed = [*((row, ROUGH) for row in rows), *((rows[0], links) for links in link_types[1:])]
    for number, (stated, links) in enumerate(listed, start=1):
        inputs = []
        all_drawn = entry.seeded_inputs(stated, lattice, seeded.seed, links, right_hand_sides, seeded.holder)
        for (name, kind), drawn in zip(entry.inputs_for(stated).items(), all_drawn, strict=True):
            field = own[name] if name in own else seeded.suited(drawn, kind)
            kind = default_kind(field.shape[right_hand_sides > 0 :]) if kind == ANY_FIELD else kind
            ending = "5" if kind.has_slices else f"_{links}" if kind == LINKS and links != ROUGH else ""
            inputs.append((name + ending, field))
        name = f"{entry.name}-v{number:02}" if len(listed) > 1 else entry.name
        kernel = kernel_word(convention.name, entry.name)
        stated = {**stated, **group_parameters(entry), **({RHS: right_hand_sides} if right_hand_sides else {})}
        yield RequestedCase(name, entry.family, convention, kernel, stated, tuple(inputs), is_variant=variants)
