"""Writing the right samples and block sums of sampled cases."""

from collections.abc import Callable, Sequence
from pathlib import Path

from refqcd_backends import Backend

from .cases import Case, listed_names
from .sample_files import SUMS


def write_right_samples(
    cases: Sequence[Case], out: Path, backend: Backend, progress: Callable[[int, int], None] | None
) -> list[Path]:
    """Write one file for each output, whatever the rank grid is. Return each case's first."""
    paths = []
    for done, case in enumerate(cases, start=1):
        with case.naming_errors():
            files = case.sample_files()
            assert files is not None
            names = listed_names(case.outputs, files.kernel.sampled_outputs)
            contents = {"": files.kernel.at(files.sites, backend)}
            if files.block_sums:
                contents[SUMS] = files.block_sums.of(files.kernel, backend, progress)[0]
        for part, outputs in contents.items():
            for name in names:
                files.write(files.path(name, part, folder=out), outputs[name])
        paths.append(files.path(names[0], folder=out))
        if progress:
            progress(done, len(cases))
    return paths
