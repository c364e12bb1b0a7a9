"""What an exported folder's README says of the site table, the packings and QUDA's half precision."""

from collections.abc import Iterable, Iterator

from .allocation import Allocation
from .encodings.fixed_point import QUDA_HALF


def encoding_notes(allocations: Iterable[Allocation]) -> list[str]:
    """Explain whatever the axes of these fields leave open."""
    return list(dict.fromkeys(note for allocation in allocations for note in _notes(allocation)))


def _notes(allocation: Allocation) -> Iterator[str]:
    layout, kind, packing = allocation.arrangement.layout, allocation.arrangement.kind, allocation.arrangement.packing
    if layout.site_table is not None:
        yield (
            f"For each site of a rank's block, in the order {', '.join(layout.site_order)}, `site_table.txt` has its "
            "index along `site`. Where parities are apart, the sites of each keep that order among themselves."
        )
    if layout.lanes > 1:
        yield f"The site with the index i lies at `site` = i div {layout.lanes} and `lane` = i mod {layout.lanes}."
    if kind.is_matrices and layout.pad_of(kind) != layout.pad:
        yield f"In links, {layout.pad_of(kind)} unused sites end each run."
    if packing is not None:
        yield packing.description
    if allocation.type == QUDA_HALF and kind.is_fermion:
        yield "A fermion's number is int16 × norm. 32767 × norm is its site's largest |real or imaginary part|."
    elif allocation.type == QUDA_HALF and kind.is_matrices:
        yield f"A link's stored number is int16 × {layout.link_max!r} / 32767."
    elif allocation.type == QUDA_HALF:
        yield f"A clover term's stored number is int16 × {layout.clover_max!r} / 65534."
