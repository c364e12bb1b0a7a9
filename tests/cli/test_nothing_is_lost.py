"""No command destroys a user's data, or loses its own results to a closed pipe, a full disk or a kill."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from refqcd import gauge
from refqcd.io import read_gauge, write_gauge
from refqcd.validation import evaluate, export

LINKS = gauge.random_links((2, 2, 2, 4), seed=3, roughness=0.4)
COMMAND = [sys.executable, "-m", "refqcd"]
REPORTS = {
    "check cases": ["--json r.json", "--junit r.xml", "--html r.html"],
    "validate --only gamma_matrices --backend numpy --jobs 1": ["--json r.json", "--junit r.xml", "--html r.html"],
    "info cfg.ildg --backend numpy": ["--json r.json", "--csv r.csv"],
    "bench --only axpy --extents 2x2x2x2 --backend numpy": ["--json r.json", "--plot r.png"],
}
FLOW = "flow cfg.ildg --backend numpy --step 0.01"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_gauge("cfg.ildg", LINKS)
    export("wilson_hop", "cases", extents=(2, 2, 2, 4))
    evaluate("cases", "cases")


@pytest.fixture
def run(run_refqcd):
    return lambda line: run_refqcd(*line.split())


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def rows_of(name):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


@pytest.mark.parametrize(
    "command", [*REPORTS, FLOW, "measure cfg.ildg", "smear cfg.ildg new", "convert cfg.ildg n.npy"]
)
def test_a_report_replaces_no_data(run, command):
    Path("notes.json").write_text('{"beta": 6.0}')
    Path("link").symlink_to("cfg.ildg")
    assert run(f"{FLOW} --time 0.01 --json flow.json").returncode == 0
    before = contents()
    for path in [*before, os.devnull]:
        result = run(f"{command} --json {path}")
        assert (result.returncode, str(path) in result.stderr) == (2, True)
    assert contents() == before


@pytest.mark.parametrize("command", REPORTS)
def test_a_report_replaces_an_earlier_report_or_an_empty_file(run, command):
    Path("r.json").touch()
    for _ in range(2):
        before = {path: path.stat().st_ino for path in Path().glob("r.*")}
        assert run(" ".join([command, *REPORTS[command]])).returncode == 0
        assert all(path.stat().st_ino != inode for path, inode in before.items())
    assert len(before) == len(REPORTS[command])


def test_two_reports_cannot_share_a_name(run):
    assert "two outputs" in run("check cases --json r --junit ./r").stderr


def test_evaluate_replaces_only_its_own_results_outside_case_folders(run):
    shutil.copytree("cases", "copy")
    Path("mine").mkdir()
    np.savez("mine/wilson_hop.npz", out=np.ones(3))
    before = contents()
    for out in ("cases", "copy", "mine"):
        result = run(f"evaluate cases --out {out}")
        assert (result.returncode, "--overwrite" in result.stderr) == (2, True)
    assert contents() == before
    assert [run(f"evaluate cases --out mine {flag}").returncode for flag in ("--overwrite", "")] == [0, 0]


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="it needs a folder that not even root can write into")
@pytest.mark.parametrize(
    "command",
    [
        "check cases --html /proc/out",
        "validate --json /proc/out",
        "bench --json /proc/out",
        "flow cfg.ildg --out /proc/out.npy",
        "flow cfg.ildg --checkpoint /proc/out",
        "smear cfg.ildg /proc/out",
        "measure cfg.ildg --csv /proc/out",
        "export wilson_hop --out /proc/out/cases",
        "evaluate cases --out /proc/out",
        "evaluate cases --out cfg.ildg",
    ],
)
def test_an_output_that_cannot_be_written_is_refused_before_the_work(run, command):
    result = run(command)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("refqcd: error: cannot write ")


@pytest.mark.parametrize(
    ("command", "status"),
    [("check cases", 0), ("check cases --override mass_term=x", 2), ("check wrong", 1), (f"{FLOW} --time 0.2", 0)],
)
def test_a_closed_pipe_changes_neither_status_nor_report(command, status):
    shutil.copytree("cases", "wrong")
    for path in Path("wrong").glob("*.bin"):
        (2 * np.fromfile(path)).tofile(path)
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, *command.split(), "--json", "r.json"], stdout=writing, stderr=writing)
    os.close(writing)
    assert (done.returncode, Path("r.json").exists()) == (status, status < 2)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only Unicode in names")
def test_names_that_are_not_utf8(run):
    name = os.fsdecode(b"caf\xe9")
    Path("cfg.ildg").rename(f"{name}.ildg")
    for command in (
        f"export wilson_hop --gauge {name}.ildg --out {name}",
        f"evaluate {name} --out {name}",
        f"check {name} --json r.json --junit r.xml --html r.html",
        f"flow {name}.ildg --time 0.04 --backend numpy --plot {name}.png --out {name}.npy --checkpoint {name}.flow",
        f"convert {name}.ildg {name}.nersc --backend dask --json {name}.json --csv {name}.csv",
    ):
        assert run(command).returncode == 0
    assert name in json.loads(Path("r.json").read_bytes())["results"][0]["replay"]
    assert ElementTree.parse("r.xml").getroot().get("tests") == "1"
    assert "caf\\udce9.missing does not exist" in run(f"info {name}.missing").stderr


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", ["a$\\frac$", "bell\x07", "格子"])
def test_any_file_name_can_head_a_plot(run, name):
    Path("cfg.ildg").rename(name)
    for command in (f"flow {name} --time 0.04", f"measure {name} --action staggered --mass 1"):
        assert run(f"{command} --backend numpy --plot p.svg --overwrite").returncode == 0
        assert ElementTree.parse("p.svg").getroot().tag.endswith("svg")


@pytest.mark.parametrize("command", ["info cfg.ildg --json", "smear cfg.ildg", f"{FLOW} --checkpoint saved --csv"])
def test_an_output_in_a_loop_of_symbolic_links_is_refused(run, command):
    Path("loop").symlink_to("loop")
    for path in ("loop", "loop/out"):
        result = run(f"{command} {path}")
        assert (result.returncode, path in result.stderr) == (2, True)


def test_measure_prints_a_correlator_that_it_cannot_store():
    resource = pytest.importorskip("resource")
    done = subprocess.run(
        [
            *COMMAND,
            *["measure", "cfg.ildg", "--action", "staggered", "--mass", "1", "--backend", "numpy", "--json", "r.json"],
        ],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert (done.returncode, "effective_mass" in done.stdout, "r.json" in done.stderr) == (2, True, True)
    assert not list(Path().glob("*.partial")) + list(Path().glob("r.json"))


def test_measure_refuses_links_that_are_not_finite(run):
    np.save("nan.npy", np.nan * LINKS)
    result = run("measure nan.npy --backend numpy --no-verify")
    assert (result.returncode, "nan.npy hold a NaN" in result.stderr) == (2, True)


def test_junit_names_differ_between_cases_and_folders(run):
    names = []
    for folder in ("a/cases", "b/cases"):
        export("wilson_hop", folder, extents=(2, 2, 2, 4), variants=True)
        count = len(evaluate(folder, folder))
        assert run(f"check {folder} --junit r.xml").returncode == 0
        names += [case.get("name") for case in ElementTree.parse("r.xml").iter("testcase")]
    assert len(set(names)) == 2 * count > 2


@pytest.mark.parametrize("options", ["--step 0.25", "--step 0.16 --time 8", "--step 0.1 --action symanzik --time 2"])
def test_an_unstable_flow_gives_no_scales(run, options):
    result = run(f"flow cfg.ildg {options} --json r.json")
    assert (result.returncode, result.stdout, Path("r.json").exists()) == (2, "", False)
    assert f"unstable with a step size of {options.split()[1]}" in result.stderr


@pytest.mark.parametrize(
    ("step", "action", "is_warned"), [(0.1, "wilson", False), (0.15, "wilson", True), (0.08, "symanzik", True)]
)
def test_a_nearly_unstable_flow_gets_a_warning(run, step, action, is_warned):
    result = run(f"flow cfg.ildg --backend numpy --step {step} --time {step} --action {action}")
    assert (result.returncode, f"warning: a step size of {step}" in result.stderr) == (0, is_warned)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("factor", [3.0, np.nan])
def test_the_flow_of_links_that_are_not_unitary_gives_no_scales(run, factor):
    np.save("odd.npy", factor * LINKS)
    result = run("flow odd.npy --backend numpy --no-verify --out new.npy")
    assert (result.returncode, "t0" in result.stdout, Path("new.npy").exists()) == (2, False, False)
    assert "step size of 0.02" in result.stderr


@pytest.mark.parametrize("rho", [200, 1000])
def test_smearing_beyond_the_range_of_the_exponential_leaves_the_file(run, rho):
    assert run(f"smear cfg.ildg cfg.ildg --overwrite --rho {rho} --backend numpy").returncode == 2
    np.testing.assert_array_equal(read_gauge("cfg.ildg"), LINKS)


def test_a_flow_that_is_killed_keeps_its_rows_and_continues_to_the_same_bits(run):
    line = f"{FLOW} --every 2 --csv a.csv --json a.json --out a.npy --checkpoint saved --save-every 3"
    with subprocess.Popen([*COMMAND, *line.split(), "--time", "1000"], stdout=subprocess.PIPE) as process:
        next(row for row in process.stdout if row.startswith(b"0.08 "))
        process.kill()
    kept = rows_of("a.csv")
    assert len(kept) >= 4
    time = f"--time {float(kept[-1]['time']) + 0.05:.2f}"
    resumed = run(f"{line} {time}")
    assert (resumed.returncode, "continuing from the flow time 0." in resumed.stderr) == (0, True)
    whole = run(f"{FLOW} --every 2 --csv b.csv --json b.json --out b.npy {time}")
    assert resumed.stdout.replace("a.npy", "b.npy") == whole.stdout
    for suffix in ("csv", "json", "npy"):
        assert Path(f"a.{suffix}").read_bytes() == Path(f"b.{suffix}").read_bytes()


@pytest.mark.parametrize("backend", ["numpy", "dask"])
def test_a_finished_flow_can_be_extended(run, backend):
    line = f"flow cfg.ildg --backend {backend} --every 2 --csv a.csv --checkpoint saved --save-every 1"
    assert [run(f"{line} --time {time}").returncode for time in (0.06, 0.06, 0.1)] == [0, 0, 0]
    assert [row["time"] for row in rows_of("a.csv")] == ["0.0", "0.04", "0.08", "0.1"]
    assert sorted(path.name for path in Path("saved").iterdir()) == ["flow.json", "links-5.npy"]
    np.testing.assert_allclose(read_gauge("saved/links-5.npy"), gauge.wilson_flow(LINKS, 0.02, steps=5), atol=1e-14)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("flow other.npy --step 0.01 --checkpoint saved", "SHA-256"),
        ("flow cfg.ildg --checkpoint saved", "its step is 0.01, and not 0.02"),
        (f"{FLOW} --checkpoint saved --time 0.01", "is at the flow time 0.02"),
        (f"{FLOW} --checkpoint saved --csv cases/README.md", "--overwrite"),
        (f"{FLOW} --checkpoint saved --json saved/flow.json --overwrite", "belongs to the checkpoint"),
        (f"{FLOW} --checkpoint saved --out saved/links-25.npy", "belongs to the checkpoint"),
        (f"{FLOW} --checkpoint new --csv new", "belongs to the checkpoint"),
        (f"{FLOW} --checkpoint cases", "holds other files"),
        (f"{FLOW} --checkpoint .", "is not a flow's checkpoint"),
    ],
)
def test_a_checkpoint_serves_only_its_own_flow(run, command, message):
    write_gauge("other.npy", gauge.stout(LINKS, 0.1))
    assert run(f"{FLOW} --time 0.02 --checkpoint saved --json flow.json").returncode == 0
    before = contents()
    result = run(command)
    assert (result.returncode, message in result.stderr, contents() == before) == (2, True, True)
