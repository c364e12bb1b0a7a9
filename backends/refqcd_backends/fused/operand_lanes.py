"""The memory order of a kernel's fields and results, which follows from the order that its arguments have."""

from collections.abc import Mapping

from ..arrays import FIELD_RANK, LATTICE, Array
from ..memory import Lanes, default_lanes, stored_lanes
from ..tracing.axes import Axis, Index
from ..tracing.program import Program

_LAST_LEADING_AXIS = -FIELD_RANK - 1


def choose_lanes(program: Program, fields: Mapping[int, Array]) -> dict[int, Lanes]:
    """Return the lanes of each field among the arguments, and of each that is returned, by operand.

    An argument keeps its order, and a result has its lanes on the leading axis if some argument has.
    """
    lattice = next(iter(fields.values())).shape[LATTICE]
    shapes = {result.operand: result.shape_on(lattice) for result in program.fields}
    # How the source reads each leading axis: as a loop, by a symbol, or element by element.
    reads = {
        load.operand: load.entries[_LAST_LEADING_AXIS] for load in program.loads if _has_leading_axis(load.entries)
    }
    loops = {number: read.root for number, read in reads.items() if isinstance(read, Axis) and number in fields}

    def own_lanes(number: int, field: Array) -> Lanes:
        if isinstance(reads.get(number), Index):  # Lanes cannot run along an axis that a table indexes.
            return "x"
        is_batch = number in loops or field.shape in shapes.values()
        return stored_lanes(field) or (default_lanes(field.shape) if is_batch else "x")

    lanes = {number: own_lanes(number, field) for number, field in fields.items()}
    on_lanes = {loop for number, loop in loops.items() if lanes[number] == "leading"}
    lanes |= {number: "leading" for number, loop in loops.items() if loop in on_lanes}
    if not any(_has_leading_axis(field.shape) for field in fields.values()):
        return lanes | {number: default_lanes(shape) for number, shape in shapes.items()}
    return lanes | dict.fromkeys(shapes, "leading" if "leading" in lanes.values() else "x")


def _has_leading_axis(axes: tuple[object, ...]) -> bool:
    return len(axes) > FIELD_RANK
