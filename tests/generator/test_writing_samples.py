"""The loops of refqcd.h and refqcd.f90 write what a sampled folder asks for, and name what a caller gets wrong."""

import subprocess

import numpy as np
import pytest

from compiling import FORTRAN, C, built
from refqcd.generator import GeneratedField
from refqcd.validation import check_folder
from refqcd.validation.sampling.block_sums import BlockSums

# Both take the output's name, a rank and its origin, and how many reals of a site to give. They compute y + ax.
IN_C = """
#include "refqcd.h"
static refqcd_case c;
static refqcd_field fields[2];
static void read_site(const int at[4], double *reals, void *count) {
    double x[24], y[24];
    refqcd_generate(fields, at, 0, x);
    refqcd_generate(fields + 1, at, 0, y);
    for (int n = 0; n < *(int *)count; n++) reals[n] = y[n] + refqcd_real(&c, "a", 0) * x[n];
}
int main(void) {
    char name[32];
    int origin[4], count;
    refqcd_open_number(&c, "cases", 0);
    if (scanf("%31s %d %d %d %d %d %d", name, &c.rank, origin, origin + 1, origin + 2, origin + 3, &count) != 7)
        return 3;
    fields[0] = refqcd_generated(&c, "x");
    fields[1] = refqcd_generated(&c, "y");
    refqcd_write_samples(&c, name, origin, read_site, &count);
    refqcd_write_block_sums(&c, name, origin, read_site, &count);
    return 0;
}
"""
IN_FORTRAN = """
program axpy
    use, intrinsic :: iso_fortran_env, only: real64
    use refqcd
    use refqcd_generator
    use refqcd_sampled
    implicit none
    type(refqcd_case) :: c
    type(refqcd_field) :: fields(2)
    character(32) :: name
    integer :: origin(4), count
    if (.not. refqcd_open_number(c, 'cases', 1)) stop 3
    read (*, *) name, c%rank, origin, count
    fields = [refqcd_generated(c, 'x'), refqcd_generated(c, 'y')]
    call refqcd_write_samples(c, trim(name), read_site, origin)
    call refqcd_write_block_sums(c, trim(name), read_site, origin)
contains
    subroutine read_site(at, reals)
        integer, intent(in) :: at(4)
        real(real64), intent(inout) :: reals(:)
        real(real64) :: x(24), y(24)
        call refqcd_generate(fields(1), at, 0, x)
        call refqcd_generate(fields(2), at, 0, y)
        reals(:count) = y(:count) + refqcd_real(c, 'a')*x(:count)
    end subroutine
end program
"""
RANKS = ["0 0 0 0 0", "1 0 2 0 0", "2 0 0 0 4", "3 0 2 0 4"]
WHOLE = "-1 0 0 0 0"
SAMPLED = ("--sampled", "--block-sums", "--ranks", "1x2x1x2", "--seed", "7")


@pytest.fixture(scope="module", params=["C", "Fortran"])
def program(request, tmp_path_factory):
    return built(tmp_path_factory.mktemp("program"), *{"C": (C, IN_C), "Fortran": (FORTRAN, IN_FORTRAN)}[request.param])


@pytest.fixture
def exported(run_refqcd, tmp_path):
    def run(*options):
        result = run_refqcd("export", "blas.axpy", "--extents", "6x4x2x8", *options, "--out", tmp_path / "cases")
        assert result.returncode == 0, result.stderr
        return tmp_path / "cases"

    return run


def run(program, cases, request):
    return subprocess.run([program], cwd=cases.parent, input=request, text=True, capture_output=True, check=False)


@pytest.mark.parametrize(("ranks", "byte_order"), [(RANKS, "little"), ([WHOLE], "big")], ids=["ranks", "one process"])
def test_what_is_written_passes_unless_a_real_is_left_out(program, exported, ranks, byte_order):
    cases = exported(*SAMPLED, "--override", f"byte_order={byte_order}")
    assert [run(program, cases, f"y {rank} 24").returncode for rank in ranks] == [0] * len(ranks)
    assert len(list(cases.glob("*.bin"))) == 2 * len(ranks)
    assert check_folder(cases).passed
    assert run(program, cases, f"y {ranks[-1]} 23").returncode == 0
    assert not check_folder(cases).passed


def test_blocks_of_several_sites_hold_the_sums_that_the_check_expects(program, exported):
    """Export gives such blocks only to lattices that are too large for a test."""
    cases, lattice, block = exported(*SAMPLED), (6, 4, 2, 8), (3, 1, 2, 2)
    path = cases / "cases/blas.axpy.txt"
    path.write_text(path.read_text().replace("sampled.block 1 1 1 1", "sampled.block 3 1 2 2"))
    assert run(program, cases, f"y {RANKS[3]} 24").returncode == 0

    sites = np.array(list(np.ndindex(lattice)))
    x, y = (GeneratedField("spinor", lattice, seed=7, field=field).at(*sites.T) for field in (0, 1))
    expected = np.zeros(4 * 1 * 4 * 2)
    BlockSums(lattice, block, 7).add(expected, y + 0.7 * x, sites)
    written = np.fromfile(cases / "blas.axpy.y.rank3.sums.bin")
    np.testing.assert_allclose(written, expected.reshape(4, 1, 4, 2)[2:, :, 2:].ravel(), rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ((), f"y {WHOLE}", "not exported with --sampled"),
        (SAMPLED, f"out {WHOLE}", "out: this case has no such field"),
        (SAMPLED, "y 4 0 0 0 0", "no such rank"),
        (SAMPLED, "y 1 0 1 0 0", "no rank's part begins at this origin"),
        (SAMPLED, "y -1 0 2 0 0", "no rank's part begins at this origin"),
        (SAMPLED, "y 1 0 0 0 4", "export with your rank_order"),
    ],
)
def test_a_callers_mistake_is_named_and_nothing_is_written(program, exported, options, arguments, message):
    cases = exported(*options)
    result = run(program, cases, f"{arguments} 24")
    assert (result.returncode, list(cases.glob("*.bin"))) == (2, [])
    assert message in result.stderr
