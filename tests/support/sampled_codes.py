"""Stands in for a user's code, which has a whole field and writes the files of a sampled folder from it."""

import numpy as np

from refqcd.catalogue.convention_kernel import resolve_kernel
from refqcd.conventions.named import Convention
from refqcd.generator.hashing import uniform_numbers
from refqcd.validation import check_folder
from refqcd.validation.folders.cases import read_cases
from refqcd.validation.sampling.windows import Window
from refqcd_backends import get_backend


def listed_sites(folder, case):
    """Return the rows x, y, z, t, rank."""
    return np.loadtxt(folder / "samples" / f"{case}.txt", int, ndmin=2)


def reals_by_site(field):
    """Return `[t, z, y, x, real]` of a field or a density."""
    if field.ndim == 4:
        return field[..., None]
    by_site = np.moveaxis(field.reshape(-1, *field.shape[-6:]), 0, 4)
    return np.ascontiguousarray(by_site, complex).view(float).reshape(*by_site.shape[:4], -1)


def write_samples(folder, case, outputs, by_rank=False):
    x, y, z, t, ranks = listed_sites(folder, case).T
    for name, field in outputs.items():
        rows = reals_by_site(field)[t, z, y, x]
        for ending, own in ({f".rank{n}": rows[ranks == n] for n in set(ranks)} if by_rank else {"": rows}).items():
            own.tofile(folder / f"{case}.{name}{ending}.bin")


def block_sums(field, block, seed=0):
    """Return `[t, z, y, x]` of the blocks, by the formula of the folder's README."""
    reals, zero = reals_by_site(field), np.zeros(1, np.uint64)
    a = uniform_numbers(seed, 1000, np.arange(reals[..., 0].size, dtype=np.uint64), zero).reshape(reals.shape[:4])
    b = uniform_numbers(seed, 1001, zero, np.arange(reals.shape[4], dtype=np.uint64))
    terms = (a + np.sign(a)) * (reals @ (b + np.sign(b)))
    split = [n for extent, length in zip(terms.shape, block[::-1], strict=True) for n in (extent // length, length)]
    return terms.reshape(split).sum(axis=(1, 3, 5, 7))


def whole_inputs(folder):
    """Return the first case of a sampled folder, and its generated inputs on the whole lattice."""
    case = read_cases(folder)[0]
    kernel = case.sample_files().kernel
    return case, kernel.inputs(Window.whole(kernel.lattice))


def whole_kernel(case, inputs, **changes):
    """Resolve a sampled case as an ordinary one, which knows nothing of windows."""
    convention = Convention(case.convention, case.formulas)
    return resolve_kernel(convention, case.kernel, {**case.params, **changes}, [field.shape for field in inputs])


def whole_outputs(folder, **changes):
    """Run the first case on the whole lattice, perhaps with other parameters."""
    case, inputs = whole_inputs(folder)
    return whole_kernel(case, inputs, **changes).compute(inputs, get_backend("numpy"))


def verdict(folder, **options):
    return check_folder(folder, **options).results[0]
