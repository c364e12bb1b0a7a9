"""How far a right kernel may be off because its layout packs fields, as links of 8 reals do."""

import math
from collections.abc import Callable, Collection, Mapping

import numpy as np

from refqcd_backends import Array, lattice_extents, per_slab

from ...catalogue.entry import Call
from ...conventions.encodings.fixed_point import QUDA_HALF
from ...conventions.encodings.packing import Packing
from ...conventions.layout import Layout
from ...conventions.translation import Outputs
from ...lattice.kinds import ArrayKind
from ..comparison.precisions import PRECISIONS
from ..comparison.reference import Reference
from ..comparison.tolerances import field_tolerance
from ..folders.stored_fields import StoredArray
from .verdict import right_outputs


def packing_error(
    reference: Reference, inputs: Layout, outputs: Layout, precision: str, names: Collection[str] = ()
) -> float:
    """Return what must be added to the tolerance of some outputs, or of all. Without a packing it is 0."""
    want = right_outputs(reference)
    kinds = {name: reference.kind(name) for name in names or want}
    if any(map(outputs.packing_of, kinds.values())):  # Its error depends on the values, which placeholders lack.
        want = reference.translation.renamed(reference.computed)
    return error_from_inputs(reference.call, inputs, precision) + error_from_outputs(
        reference.call, want, kinds, outputs, precision
    )


def error_from_inputs(call: Call, layout: Layout, precision: str) -> float:
    """The reference rebuilds the stored numbers in double precision, and the kernel in that of its arithmetic."""
    rounding = float(np.finfo(PRECISIONS[precision].accumulator).eps)
    errors = [
        _largest(lambda own, part: own.rebuilding_error(part, rounding), packing, field)
        for field, kind in zip(call.inputs, call.input_kinds.values(), strict=True)
        if (packing := layout.packing_of(kind)) is not None
    ]
    return max(errors, default=0.0) * _growth(call, precision)


def error_from_outputs(
    call: Call, want: Outputs, kinds: Mapping[str, ArrayKind], layout: Layout, precision: str
) -> float:
    """Rebuilding a right output restores its symmetries, and amplifies its rounding. Refuse one that lacks them."""
    # The kernel's arithmetic takes its links out of SU(3) by a few roundings, which are amplified too.
    arithmetic = 2 * PRECISIONS["double" if precision == "double" else "single"].noise * _growth(call, precision)
    rounding, errors = PRECISIONS[precision].rounding + arithmetic, []
    for name, kind in kinds.items():
        field, packing = want[name], layout.packing_of(kind)
        if packing is not None or layout.type_of(kind) == QUDA_HALF:
            StoredArray(layout, name, kind, field.shape, field.dtype).check(field)
        if packing is not None:
            loss = _largest(lambda own, part: own.loss(part), packing, field)
            errors.append(loss + _largest(lambda own, part: own.rebuilding_error(part, rounding), packing, field))
    return max(errors, default=0.0)


def _largest(error: Callable[[Packing, Array], float], packing: Packing, field: Array) -> float:
    extents = lattice_extents(field)
    return max(per_slab(lambda region, part: error(packing.within(region, extents), part), field))


def _growth(call: Call, precision: str) -> float:
    """The errors of a kernel's stages add at random."""
    return math.sqrt(max(field_tolerance(call.entry, call.params, precision) / PRECISIONS[precision].stage, 1))
