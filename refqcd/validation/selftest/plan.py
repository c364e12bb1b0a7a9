"""Which checks a validation makes."""

import functools
from collections.abc import Iterator, Sequence

from refqcd_backends import BACKENDS

from ...catalogue import Entry
from ...catalogue.entry import Call
from ...catalogue.inputs import ROUGH, Lattice
from ...catalogue.roles import Role
from ...catalogue.variants import Variant, declared_values, variant_called, variants_to_validate
from ...conventions.normalisation import Quantity
from ..folders.cases import Case
from ..folders.user_configuration import UserConfiguration
from .self_checks import REFERENCE, BackendCheck, Check, GoldCheck, IdentityCheck

_variants = functools.cache(variants_to_validate)
_QUICK_EXTENTS = (6, 4, 6, 4)
"""A third of the default lattice. Axes that are neighbours in memory still differ, all exceed 2, and x/2 is odd."""


def variants_named_by(patterns: Sequence[str], entry: Entry) -> list[Variant]:
    """Return the variants that some patterns spell out, perhaps with an escaped bracket or an identity's name."""
    names = (pattern.replace("[[]", "[").replace("[]]", "]").partition("]")[0] + "]" for pattern in patterns)
    found = (variant_called(name, entry, declared_values(entry), entry.lattice) for name in names)
    return [variant for variant in found if variant]


def checks_of(
    entry: Entry,
    gold: Sequence[Case],
    backend: str,
    *,
    whole: bool,
    gauge: UserConfiguration | None = None,
    named: Sequence[Variant] = (),
    compiled: str | None = None,
) -> Iterator[Check]:
    """List a kernel's checks on one backend.

    The `whole` set is all gold and all variants in both precisions, and the identities. A quick run makes do with
    one variant on other backends, and on NumPy with gold and each identity's first variant, mostly on a smaller
    lattice. The `named` variants are checked in any case. If a kernel solves many systems, its gold is left to
    the backend `compiled`, if there is one.
    """
    is_reference = backend == REFERENCE
    precisions = ["double", "single"] if whole and entry.execution != "host" else ["double"]
    for_gold = compiled if compiled and not whole and _solves_many_systems(entry) else backend
    for precision in precisions if whole or is_reference else []:
        for case in gold:
            yield GoldCheck(case.name, case.family, entry.name, for_gold, precision, case.convention, case)
    usual = [variant for variant in _variants(entry) if gauge is None or variant.links == ROUGH]
    if entry.long and not is_reference and (BACKENDS[backend].blocked or not BACKENDS[backend].fused):
        usual = usual[:1]  # Each iteration is slow there, and the operator itself is checked on all its variants.
    quick = max(usual, key=functools.partial(_worth_in_a_quick_run, entry))
    # Differences of an action repeat its solve many times.
    solves_in_a_force = entry.stages.per_step is None and Quantity.FORCE in entry.quantities.values()
    untried = set(range(len(entry.identities) * (whole or not solves_in_a_force)))
    lattice = entry.lattice if whole or named else _quick_lattice(entry)
    for variant in {variant.name: variant for variant in (*usual, *named)}.values():
        setting, is_named = (entry.family, entry.name, backend), any(variant is other for other in named)
        for precision in precisions if whole or is_named or variant is quick else []:
            if (backend, precision) != (REFERENCE, "double") and entry.execution != "host":
                yield BackendCheck(variant.name, *setting, precision, REFERENCE, variant, lattice, gauge)
        # Other backends agree with NumPy on every variant, so one try of each identity tells all there is.
        for which, identity in enumerate(
            entry.identities if (whole or is_reference) and variant.links == ROUGH else ()
        ):
            is_wanted = which in untried or (is_reference and (whole or is_named))
            if is_wanted and identity.applies(Call(entry, (), variant.params)):
                untried.discard(which)
                yield IdentityCheck(
                    f"{variant.name} {identity.name}", *setting, "double", "identity", variant, lattice, gauge, which
                )


def _solves_many_systems(entry: Entry) -> bool:
    """A propagator or a spectrum repays compiling its operator. A single solve or a force does not."""
    is_force = Quantity.FORCE in entry.quantities.values()
    return entry.long and entry.stages.per_step is None and not entry.inverts and not is_force


def _quick_lattice(entry: Entry) -> Lattice:
    """Keep a lattice that an entry has chosen, or that its parameters may depend on."""
    is_free = entry.lattice.extents == Lattice().extents and entry.execution == "kernels" and not entry.conflict
    return entry.lattice._replace(extents=_QUICK_EXTENTS) if is_free else entry.lattice


def _worth_in_a_quick_run(entry: Entry, variant: Variant) -> tuple[bool, ...]:
    """Prefer a form that is made of all blocks, on one parity, but do not pay for a kernel that is run repeatedly."""
    params = variant.params
    is_repeated = entry.value(params, Role.NORMAL) or entry.value(params, Role.STEPS, 1) > 1
    is_composed = bool(entry.name_of(Role.FORM)) and entry.steps(params) > 1
    return not is_repeated, is_composed, entry.value(params, Role.PARITY) is not None
