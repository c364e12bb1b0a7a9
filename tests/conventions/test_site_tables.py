"""Site orders that a table gives, in arrays, functions and case folders."""

import itertools
import json
import shutil
import subprocess

import numpy as np
import pytest

from other_code import antiperiodic, dslash
from refqcd import FieldError, ParameterError
from refqcd.conventions import from_convention, get_convention, to_convention
from refqcd.lattice import random_spinor
from refqcd.validation import check_folder, check_kernel, evaluate, export

X, Y, Z, T = EXTENTS = (4, 2, 6, 4)
V = X * Y * Z * T
SITES = list(itertools.product(*map(range, EXTENTS)))
PSI = random_spinor(EXTENTS, seed=2)
SHUFFLED = np.random.default_rng(0).permutation(V).reshape(T, Z, Y, X)


def test_a_table_gives_each_site_its_index_in_the_axes_of_site_order():
    ipt = SHUFFLED.reshape(T, X, Y, Z)
    stored = to_convention(PSI, get_convention(site_order="txyz", site_table=ipt))
    for x, y, z, t in SITES:
        assert np.array_equal(stored[ipt[t, x, y, z]], PSI[t, z, y, x])


def test_each_parity_keeps_the_order_of_the_table():
    stored = to_convention(PSI, get_convention("quda", site_table=SHUFFLED), parity=1)
    odd = sorted((site[::-1] for site in SITES if sum(site) % 2), key=lambda site: SHUFFLED[site])
    assert np.array_equal(stored, [PSI[site] for site in odd])


def test_lanes_interleave_the_parts_of_a_lattice_as_grid_does():
    t, z, y, x = np.indices((T, Z, Y, X))
    outer, lane = x + X * (y + Y * (z % 3 + 3 * (t % 2))), z // 3 + 2 * (t // 2)
    simd = get_convention(site_table=4 * outer + lane, lanes=4, spinor="site spin colour lane")
    stored = to_convention(PSI, simd)
    assert np.array_equal(stored[outer, :, :, lane], PSI)
    assert np.array_equal(from_convention(stored, simd, "spinor", EXTENTS), PSI)


def test_ranks_share_a_table_or_have_their_own():
    tables = [np.random.default_rng(seed).permutation(V // 2) for seed in (1, 2)]
    for given, used in ((tables, tables), (tables[0], [tables[0]] * 2)):
        convention = get_convention(site_table=given, ranks=(1, 1, 1, 2))
        blocks = to_convention(PSI, convention)
        for block, table, own in zip(blocks, used, np.split(PSI, 2), strict=True):
            assert np.array_equal(block[table], own.reshape(-1, 4, 3))
        assert np.array_equal(from_convention(blocks, convention, "spinor", EXTENTS), PSI)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"site_table": [0, 2, 2, 1]}, "no permutation of 0 … 3: its entries 1 and 2 are both 2, and none is 3"),
        ({"site_table": [0, 1, 7]}, "its entry 2 is 7"),
        ({"site_table": SHUFFLED + 1}, "it counts from 1"),
        ({"site_table": [[0, 1, 2], [1, 1, 0]], "ranks": (1, 1, 1, 2)}, "table of rank 1 is no permutation"),
        ({"site_table": [0.0, 1.0]}, "whole numbers"),
        ({"site_table": "absent.txt"}, "absent.txt cannot be read"),
        ({"site_table": [1, 0]}, f"must list the {V} sites"),
        ({"site_table": SHUFFLED.transpose(0, 3, 2, 1)}, r"\[t 4, z 6, y 2, x 4\]"),
        ({"lanes": 5}, "over 5 lanes"),
    ],
)
def test_a_bad_table_is_explained(parts, message):
    with pytest.raises((ParameterError, FieldError), match=message):
        to_convention(PSI, get_convention(**parts))


def hop_through(table, with_signs=np.asarray):
    def hop(links, psi):
        out = np.empty_like(psi)
        out[table] = dslash(with_signs(links[:, table]), psi[table])
        return out

    return hop


def test_a_function_passes_with_its_own_table_and_fails_with_another():
    options = {"convention": get_convention(site_table=SHUFFLED), "extents": EXTENTS, "variants": "wilson_hop"}
    assert check_kernel(hop_through(SHUFFLED), "wilson_hop", **options)
    inverse = np.argsort(SHUFFLED.ravel()).reshape(SHUFFLED.shape)
    assert not check_kernel(hop_through(inverse), "wilson_hop", **options, precisions="double")


@pytest.mark.parametrize("suffix", [".npy", ".txt", ".bin"])
def test_an_exported_folder_holds_its_table(run_refqcd, tmp_path, suffix):
    path, folder = tmp_path / f"table{suffix}", tmp_path / "cases"
    if suffix == ".npy":
        np.save(path, SHUFFLED)
    else:
        SHUFFLED.astype("<i4").tofile(path, sep=" " * (suffix == ".txt"))
    run_refqcd("export", "wilson_hop", "--extents", "4x2x6x4", "--override", f"site_table={path}", "--out", folder)
    path.unlink()
    assert json.loads((folder / "manifest.json").read_text())["layout"]["site_table"] == "site_table.txt"
    table = np.loadtxt(folder / "site_table.txt", int).reshape(SHUFFLED.shape)
    links, psi = (np.fromfile(folder / "inputs" / f"{name}.bin", complex) for name in ("links", "psi"))
    out = hop_through(table, antiperiodic)(links.reshape(4, V, 3, 3), psi.reshape(V, 4, 3))
    out.tofile(folder / "wilson_hop.out.bin")
    assert check_folder(folder)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_c_header_reads_each_ranks_table(tmp_path):
    tables = np.stack([np.random.default_rng(seed).permutation(V // 2) for seed in (1, 2)])
    export("blas.axpy", tmp_path, extents=EXTENTS, override={"site_table": tables, "ranks": (1, 1, 1, 2)})
    evaluate(tmp_path, tmp_path)
    assert check_folder(tmp_path)
    (tmp_path / "main.c").write_text(
        f"""#include "refqcd.h"
        int main(void) {{
            static refqcd_case c;
            int table[{V // 2}];
            refqcd_open_number(&c, ".", 0);
            for (c.rank = 0; c.rank < 2; c.rank++) {{
                refqcd_read_site_table(&c, table, {V // 2});
                fwrite(table, sizeof table, 1, stdout);
            }}
            return 0;
        }}"""
    )
    subprocess.run(["cc", "-std=c99", "-Wall", "-Werror", "main.c", "-o", "main"], cwd=tmp_path, check=True)
    printed = subprocess.run([tmp_path / "main"], cwd=tmp_path, check=True, capture_output=True).stdout
    assert np.array_equal(np.frombuffer(printed, np.intc), tables.ravel())


def test_a_text_table_is_read_as_programs_save_it(tmp_path):
    indices, path = SHUFFLED.ravel(), tmp_path / "table.txt"
    for options in ({}, {"header": "ipt, 192 sites", "fmt": "%d # a site"}, {"encoding": "utf-8-sig"}):
        np.savetxt(path, indices, **options)
        assert get_convention(site_table=path).layout == get_convention(site_table=indices).layout
    for word in ("1.5", "nan", "inf", "1e300"):
        path.write_text(f"0 {word}")
        with pytest.raises(ParameterError, match=f"entry 1 is {word}, which is no index"):
            get_convention(site_table=path)


@pytest.mark.parametrize(
    ("dtype", "name"), [("<i8", "int64"), (">i8", "big-endian int64"), (">i4", "big-endian int32")]
)
def test_a_binary_table_of_another_type_is_named(tmp_path, dtype, name):
    SHUFFLED.astype(dtype).tofile(tmp_path / "table.bin")
    with pytest.raises(ParameterError, match=f"little-endian int32, and this looks like {name};"):
        get_convention(site_table=tmp_path / "table.bin")
