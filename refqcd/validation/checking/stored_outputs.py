"""Reading what someone's code wrote for a case, into native axes and basis."""

from collections.abc import Sequence

from refqcd_backends import BACKENDS, Backend

from ...catalogue.convention_kernel import ConventionKernel
from ...conventions.translation import Outputs
from ..comparison.precisions import coarsest_precision
from ..folders.cases import Case, listed, output_arrays
from ..folders.stored_fields import Files


def has_outputs(case: Case) -> bool:
    """The .npz file that `evaluate` writes beside raw files is no output of a raw layout."""
    endings = (".bin",) if case.storage.outputs.files == "raw" else (".npy", ".npz")
    return any(path.suffix in endings for path in case.output_files())


def read_outputs(
    case: Case,
    kernel: ConventionKernel,
    like: Outputs,
    input_types: Sequence[str | None],
    holder: Backend = BACKENDS["numpy"],
) -> tuple[Outputs, str]:
    """Read outputs that have the shapes and types of those in `like`, and name their precision."""
    layout = case.storage.outputs
    files = Files.of_outputs(case.folder, case.name, layout)
    arrays = output_arrays(layout, kernel, listed(case.outputs, like))
    if not case.outputs:
        arrays = [stored for stored in arrays if files.has_any_rank(stored.name)] or arrays
    got, types = {}, []
    for stored in arrays:
        array, stored_type = stored.decode(files, holder)
        got[stored.name] = kernel.frame.to_native(array, stored.kind)
        types.append(stored_type)
    if not any(stored.kind.is_field for stored in arrays):  # Sums are stored in double, whatever their terms were.
        types += input_types
    return got, case.precision or coarsest_precision(*types)
