"""Checks that the stored inputs of a force or a trajectory lie in the group and in its algebra."""

from collections.abc import Sequence

from refqcd_backends import FieldError, per_slab

from ..conventions.arrangement import HostArray
from ..conventions.normalisation import Quantity
from ..dynamics.membership import in_algebra, in_group
from ..lattice.kinds import ALGEBRA_FIELD, LINKS
from .convention_kernel import ConventionKernel

_CHECKS = {LINKS: in_group, ALGEBRA_FIELD: in_algebra}


def check_membership(
    kernel: ConventionKernel, names: Sequence[str], fields: Sequence[HostArray], farthest: float | None
) -> None:
    """Refuse the inputs of a kernel that declares a force or a momentum. `farthest` allows for coarse storage."""
    entry = kernel.entry
    if (
        entry.takes_any_links
        or entry.is_users
        or not {Quantity.FORCE, Quantity.MOMENTUM} & {*entry.quantities.values()}
    ):
        return
    for name, field, kind in kernel.chosen(list(zip(names, fields, kernel.input_kinds, strict=True))):
        try:
            if kind in _CHECKS:
                per_slab(lambda *_: None, _CHECKS[kind](field, farthest))  # Lazy ones are checked as they are read.
        except FieldError as error:
            raise FieldError(f"in the input {name}, {error}") from None
