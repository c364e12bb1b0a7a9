"""The tutorial's commands, the C example and header, and the manifests of docs/case-folders.md."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from refqcd.validation import check_folder, evaluate, export
from refqcd.validation.folders.cases import read_cases

ROOT = Path(__file__).parents[2]
needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")

# Doubles a field in fixed point on each of two ranks, and prints parameters of every kind.
HEADER_USER = r"""
#include "refqcd.h"
int main(int argc, char **argv) {
    static short numbers[16 * 24];
    static float norms[16];
    refqcd_case c;
    refqcd_open(&c, argv[1], "blas.axy");
    for (c.rank = 0; c.rank < c.rank_grid[3]; c.rank++) {
        refqcd_read(&c, "x", numbers, sizeof numbers - (argc > 2));
        refqcd_read_norms(&c, "x", norms, sizeof norms);
        for (int site = 0; site < 16; site++) norms[site] *= (float)refqcd_real(&c, "a", 0);
        refqcd_write(&c, "y", numbers, sizeof numbers);
        refqcd_write_norms(&c, "y", norms, sizeof norms);
    }
    refqcd_open(&c, argv[1], "mobius");
    printf("%d %d %g %g %g %d %d", c.ls, c.extents[3], refqcd_real(&c, "c", 1), refqcd_real(&c, "b", 1),
           refqcd_imag(&c, "b", 1), refqcd_int(&c, "parity", 0), refqcd_is(&c, "form", "full"));
    return 0;
}
"""


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


def follow(shown_blocks, run_refqcd):
    """Run the commands of console blocks, compare what they print, and return the statuses of `check`."""
    statuses = []
    for step in "".join(shown_blocks).replace("\\\n", "").split("$ ")[1:]:
        line, *shown = step.splitlines()
        for program, *arguments in map(shlex.split, line.split("&&")):
            if program == "refqcd":
                result = run_refqcd(*arguments)
                statuses += [result.returncode] * (arguments[0] == "check")
            else:
                result = subprocess.run([program, *arguments], capture_output=True, encoding="utf-8", check=True)
        for expected in shown:
            assert " ".join(expected.split()) in " ".join(result.stdout.split()), result.stdout + result.stderr
    return statuses


@needs_compiler
def test_the_readme_prints_what_it_shows(run_refqcd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples/c_wilson_hop", "examples/c_wilson_hop")
    (faulty,) = blocks("../README.md", "console")
    sound = "$ cc" + faulty.partition("$ cc")[2].partition("FAIL")[0].replace("-DFAULT_TRANSPOSED_LINKS", "")
    assert follow([faulty, sound], run_refqcd) == [1, 0]


@needs_compiler
def test_the_tutorial_prints_what_it_shows(run_refqcd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples/c_wilson_hop/wilson_hop.c", tmp_path)
    steps = [block for block in blocks("tutorial.md", "console") if "clover" not in block]
    assert follow(steps, run_refqcd) == [1, 0, 1, 0]


@needs_compiler
def test_the_production_kernel_is_checked_as_it_stands(run_refqcd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples/c_clover_hop", tmp_path, dirs_exist_ok=True)
    exporting, right, wrong = (block for block in blocks("tutorial.md", "console") if "clover" in block)
    follow([exporting], run_refqcd)
    assert len(list(Path("clover/inputs").iterdir())) == 4  # The variants share their inputs.
    starter, call = Path("clover/starter.c"), blocks("tutorial.md", "c")[-1]
    starter.write_text(re.sub(".*is not written yet.*", call, starter.read_text(encoding="utf-8")), encoding="utf-8")
    other_parity = exporting.replace("odd", "even").replace("--out clover", "--out even").partition("Wrote")[0]
    both = "$ ./hop even && refqcd check clover even\n16 passed, 0 failed\n"
    assert follow([right, other_parity, both, wrong], run_refqcd) == [0, 0, 1]


@pytest.mark.parametrize(("compiler", "flags"), [("cc", ["-std=c99"]), ("c++", ["-x", "c++"])])
def test_the_header_handles_ranks_norms_and_parameters(tmp_path, compiler, flags):
    if not shutil.which(compiler):
        pytest.skip(f"there is no {compiler}")
    parts, params = {"type": "fixed16", "ranks": (1, 1, 1, 2)}, {"a": 2, "b": [[1, 0], [1.5, -0.25]], "c": 0.5}
    export(["blas.axy", "mobius"], tmp_path, override=parts, params=params, extents=(2, 2, 2, 4), ls=2, stages=False)
    (tmp_path / "user.c").write_text(HEADER_USER)
    warnings = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
    subprocess.run([compiler, *flags, *warnings, "user.c", "-o", "user"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "user", tmp_path], text=True) == "2 4 0.5 1.5 -0.25 -1 1"
    assert check_folder(tmp_path, only=["blas"]).passed
    too_small = subprocess.run([tmp_path / "user", tmp_path, "short"], capture_output=True, text=True)
    assert (too_small.returncode, "larger than the buffer" in too_small.stderr) == (2, True)


def test_the_documented_manifests_work(tmp_path):
    plain, with_layout = blocks("case-folders.md", "json")
    parts = {"type": "float32", "ranks": (1, 1, 1, 2)}
    export("wilson_hop", tmp_path, convention="quda", override=parts, params={"parity": 0}, extents=(4, 4, 4, 8))
    (case,) = read_cases(tmp_path)
    for key, field in zip(("gauge", "psi"), case.read_inputs(case.resolve())[0], strict=True):
        np.save(tmp_path / "inputs" / key, field)
    for rank in range(2):
        for old, new in (("links", "gauge"), ("psi_odd", "psi")):
            (tmp_path / f"inputs/{old}.rank{rank}.bin").rename(tmp_path / f"{new}.rank{rank}.bin")
    for manifest, precision in ((plain, "double"), (with_layout, "half")):
        (tmp_path / "manifest.json").write_text(json.dumps(json.loads(manifest)))
        (tmp_path / "even_hop.npz").unlink(missing_ok=True)
        evaluate(tmp_path, tmp_path)
        assert [(result.status, result.precision) for result in check_folder(tmp_path).results] == [("pass", precision)]
