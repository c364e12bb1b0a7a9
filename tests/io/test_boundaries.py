"""Configurations with open, Schrödinger-functional and charge-conjugate boundaries."""

import itertools
import re
import struct

import numpy as np
import pytest

from foreign_files import nersc, openqcd
from real_files import gold_file, real_file
from refqcd import FieldError, gauge
from refqcd.catalogue import CATALOGUE
from refqcd.dirac import with_staggered_phases
from refqcd.io import VerificationError, convert_gauge, inspect_gauge, read_gauge, write_gauge
from refqcd.validation import check_folder, check_kernel, evaluate, export, validate

EXTENTS = (4, 4, 4, 6)
SMOOTH = gauge.random_links(EXTENTS, seed=1, roughness=0.3)
PHI, PHI_PRIME = (0.123, -0.534, 0.411), (0.912, 0.078, -0.990)
SF, OPEN_SF = "Schrödinger functional (SF) in t", "open-SF (open, then Schrödinger functional) in t"


def dagger(matrices):
    return matrices.conj().swapaxes(-1, -2)


def with_slice(links, time, angles):
    links = links.copy()
    for k in range(3):
        links[k, time] = np.diag(np.exp(1j * np.array(angles) / links.shape[4 - k]))
    return links


def sf_header(links, angles=PHI_PRIME):
    """Sum Re tr over the plaquettes of 0 ≤ t ≤ Lt as openQCD does. A further zero link ends the lattice."""
    longer = with_slice(np.concatenate([links, 0 * links[:, :1]], axis=1), -1, angles)
    return 3 * float(gauge.plaquette(longer)) * longer.shape[1] / links.shape[1]


def in_a_random_gauge(links, beyond=lambda _mu, g: g, fixed_first_slice=False):
    """Transform links. `beyond` gives the transformation past a boundary from that on the first layer."""
    g, links = gauge.random_gauge_transformation(links.shape[4:0:-1], seed=2), links.copy()
    if fixed_first_slice:
        g[0] = np.eye(3)
    for mu in range(4):
        ahead = np.roll(g, -1, 3 - mu)
        last = np.moveaxis(ahead, 3 - mu, 0)[-1]
        last[...] = beyond(mu, last)
        links[mu] = g @ links[mu] @ dagger(ahead)
    return links


def configuration(kind):
    """Return links, and the number in openQCD's header."""
    if kind == "open in t":
        links = in_a_random_gauge(SMOOTH)
        links[3, -1] = 0
        return links, 3 * float(gauge.plaquette(links))
    if kind == SF:
        links = in_a_random_gauge(with_slice(SMOOTH, 0, PHI), fixed_first_slice=True)
    else:
        links = in_a_random_gauge(SMOOTH, lambda mu, g: np.eye(3) if mu == 3 else g)
    return links, sf_header(links)


KINDS = pytest.mark.parametrize("kind", ["open in t", SF, OPEN_SF])


def test_the_sum_in_an_sf_header_is_openqcds(saved):
    stated = 3 * np.fromfile(gold_file("openqcd/small/plaquette_sf.out.bin"))[0]
    index = np.fromfile(gold_file("openqcd/small/ipt.bin"), "<i4")
    data = np.fromfile(gold_file("openqcd/small/inputs/links.bin")).reshape(192, -1)[index[index >= 192] - 192]
    links = with_slice(read_gauge(saved(struct.pack("<4id", 6, 4, 4, 4, 1) + data.tobytes()), verify=False), 0, PHI)
    assert sf_header(links) == pytest.approx(stated, abs=1e-14)
    info = inspect_gauge(saved(openqcd(links, stated)))
    assert (info.boundaries, info.problems) == (SF, ())


def test_milcs_sf_sample():
    assert inspect_gauge(real_file("lat.sample.5p7")).boundaries == SF


@KINDS
def test_info_names_the_boundary_of_a_sound_file(saved, run_refqcd, kind):
    links, stated = configuration(kind)
    result = run_refqcd("info", path := saved(openqcd(links, stated)), "--backend", "numpy")
    assert (result.returncode, kind in result.stdout) == (0, True)
    np.testing.assert_array_equal(read_gauge(path), links)


@KINDS
@pytest.mark.parametrize("format", ["ildg", "nersc", "milc", "npy"])
def test_the_links_alone_show_the_boundary(tmp_path, kind, format):
    write_gauge(tmp_path / "a", configuration(kind)[0], format=format)
    info = inspect_gauge(tmp_path / "a")
    assert (info.boundaries, info.problems) == (kind, ())


@pytest.mark.parametrize("kind", [SF, OPEN_SF])
@pytest.mark.parametrize("flags", [(), ("--no-verify",)])
@pytest.mark.parametrize("command", [("flow",), ("smear", "out.npy"), ("measure",)], ids=lambda words: words[0])
def test_commands_ask_for_the_angles_that_a_file_lacks(saved, run_refqcd, tmp_path, monkeypatch, kind, command, flags):
    monkeypatch.chdir(tmp_path)
    path = saved(openqcd(*configuration(kind)))
    result = run_refqcd(command[0], path, *command[1:], "--backend", "numpy", "--json", "out.json", *flags)
    assert (result.returncode, list(tmp_path.iterdir())) == (2, [path])
    assert kind in " ".join(result.stderr.split())
    assert "--phi-prime" in result.stderr


@pytest.mark.parametrize(
    ("links", "kind"), [(SMOOTH, OPEN_SF), (gauge.unit_links(EXTENTS), SF)], ids=["near the unit field", "a cold start"]
)
def test_a_header_alone_shows_the_boundary_only_if_it_is_exact(saved, run_refqcd, tmp_path, links, kind):
    (problem,) = inspect_gauge(path := saved(openqcd(links, sf_header(links)))).problems
    assert f"either the file is damaged, or it has an {'open-SF' if kind == OPEN_SF else 'SF'} boundary" in problem
    with pytest.warns(UserWarning, match="written as periodic"):
        convert_gauge(path, tmp_path / "doubtful.ildg", verify=False)
    path = saved(openqcd(links, sf_header(links, angles=(0, 0, 0))))
    assert run_refqcd("measure", path, "--backend", "numpy", "--no-verify").returncode == 0
    convert_gauge(path, tmp_path / "a.ildg")
    for info in map(inspect_gauge, (path, tmp_path / "a.ildg")):
        assert (info.boundaries, info.problems) == (kind, ())


@KINDS
@pytest.mark.parametrize("verify", [True, False])
@pytest.mark.parametrize("format", ["openqcd", "nersc", "ildg", "scidac"])
def test_a_round_trip_keeps_the_headers_plaquette(saved, tmp_path, kind, format, verify):
    links, stated = configuration(kind)
    convert_gauge(path := saved(openqcd(links, stated)), tmp_path / "between", format=format, verify=verify)
    convert_gauge(tmp_path / "between", tmp_path / "back.openqcd", verify=verify)
    back = (tmp_path / "back.openqcd").read_bytes()
    assert back[24:] == path.read_bytes()[24:]
    assert struct.unpack_from("<d", back, 16)[0] == pytest.approx(stated, rel=0, abs=1e-14 * (kind == "open in t"))


def test_convert_warns_where_the_number_has_no_place(saved, run_refqcd, tmp_path):
    result = run_refqcd("convert", saved(openqcd(*configuration(SF))), tmp_path / "a.milc", "--backend", "numpy")
    assert (result.returncode, "no place for its header's plaquette" in result.stderr) == (0, True)


@KINDS
@pytest.mark.parametrize("damage", ["swapped links", "a large element", "the header"])
def test_damage_is_still_caught(saved, kind, damage):
    links, stated = configuration(kind)
    if damage == "swapped links":
        links[:2, 2, 0] = links[1::-1, 2, 0].copy()
    elif damage == "a large element":
        links[0, 2, 0, 0, 0, 0, 0] *= 2
    with pytest.raises(VerificationError, match="bad plaquette"):
        read_gauge(saved(openqcd(links, stated + 0.02 * (damage == "the header"))))


@pytest.mark.parametrize("error", [1e-8, 1e-3, 0.05, -0.05, 1])
@pytest.mark.parametrize("links", [SMOOTH, in_a_random_gauge(SMOOTH)], ids=["near the unit field", "in a random gauge"])
def test_a_wrong_plaquette_is_not_taken_for_a_boundary(saved, links, error):
    info = inspect_gauge(saved(openqcd(links, 3 * gauge.plaquette(links) + error)))
    assert (info.boundaries, len(info.problems)) == ("periodic", 1)


def test_periodic_fields_are_called_so(tmp_path):
    defect = gauge.unit_links(EXTENTS).copy()
    defect[0, 1, 0, 0, 0] = SMOOTH[0, 0, 0, 0, 0]
    fields = [gauge.unit_links(EXTENTS), defect, 3 * SMOOTH, with_staggered_phases(in_a_random_gauge(SMOOTH))]
    for extents, roughness in itertools.product([(2, 2, 2, 2), (1, 3, 1, 2), (8, 8, 8, 2)], [0.01, 0.4, 0.7, 3]):
        fields.append(gauge.random_links(extents, seed=4, roughness=roughness))
    for links in fields:
        np.save(tmp_path / "a.npy", links)
        assert inspect_gauge(tmp_path / "a.npy").boundaries == "periodic"


@pytest.mark.parametrize(("word", "kind"), [("ANTIPERIODIC", "periodic"), ("OPEN", "open in t")])
def test_a_headers_word_is_shown_and_believed(saved, word, kind):
    info = inspect_gauge(saved(nersc(SMOOTH, BOUNDARY_4=word)))
    assert (info.boundaries, info.header_boundaries) == (kind, f"PERIODIC PERIODIC PERIODIC {word}")


@pytest.mark.parametrize("sites_per_slab", [1 << 15, 64])
def test_a_charge_conjugate_boundary(saved, run_refqcd, monkeypatch, sites_per_slab):
    monkeypatch.setattr("refqcd.io.slabs.SITES_PER_SLAB", sites_per_slab)
    links = in_a_random_gauge(SMOOTH, lambda mu, g: g.conj() if mu == 2 else g)
    true = float(gauge.plaquette(np.concatenate([links, links.conj()], axis=2)))
    grids, openqxds = nersc(links, PLAQUETTE=true, BOUNDARY_3="PERIODIC"), openqcd(links, 3 * gauge.plaquette(links))
    for content in (grids, openqxds):
        info = inspect_gauge(saved(content))
        assert (info.boundaries, info.problems) == ("C* (charge-conjugate, as for G-parity) in z", ())
        assert info.plaquette == pytest.approx(true, abs=1e-14)
        assert run_refqcd("measure", saved(content), "--backend", "numpy").returncode == 2


@pytest.mark.parametrize("roughness", [0, 0.1, 0.3])
@pytest.mark.parametrize("place", [0, 0.5, 1])
def test_a_periodic_file_with_damaged_records_never_verifies(saved, roughness, place):
    links = gauge.random_links((6, 6, 6, 8), seed=1, roughness=roughness)
    content = openqcd(links, 3 * gauge.plaquette(links))
    sound, junk = np.frombuffer(content[24:], "<c16").reshape(-1, 72), gauge.random_links((6, 6, 6, 8), seed=3)
    for count in (9, 18, 26, 35, 44, 52, 70, 108):
        records, first = sound.copy(), int(place * (len(sound) - count))
        records[first : first + count] = junk.reshape(-1, 72)[:count]
        assert inspect_gauge(saved(content[:24] + records.tobytes())).problems, count


def background(angles_at):
    links = gauge.unit_links(EXTENTS)
    for time in range(EXTENTS[3]):
        links = with_slice(links, time, angles_at(time / EXTENTS[3]))
    return links


@pytest.mark.parametrize(
    "angles_at",
    [lambda t: (1 - t) * np.array(PHI) + t * np.array(PHI_PRIME), lambda t: (t == 0) * np.array(PHI)],
    ids=["classical", "a cold start"],
)
def test_an_sf_background_shows_in_the_links(saved, angles_at):
    links = background(angles_at)
    for content in (nersc(links), openqcd(links, sf_header(links))):
        info = inspect_gauge(saved(content))
        assert (info.boundaries, info.problems) == (SF, ())


@pytest.mark.parametrize("profile", [lambda _: 1, lambda t: 8 * np.pi * t, lambda t: np.cos(2 * np.pi * t)])
def test_a_periodic_abelian_field_is_no_sf_background(saved, profile):
    links = background(lambda t: profile(t) * np.array([1, -1, 0]))
    assert inspect_gauge(saved(nersc(links))).boundaries == "periodic"


@pytest.mark.parametrize(
    ("kind", "kernel"), [("open in t", "stout"), ("open in t", "hisq_hop"), (SF, "wilson_hop"), (OPEN_SF, "plaquette")]
)
def test_checks_refuse_boundaries_that_a_kernel_would_take_as_periodic(saved, run_refqcd, tmp_path, kind, kernel):
    path, folder = saved(openqcd(*configuration(kind))), tmp_path / "cases"
    export(kernel, folder, extents=EXTENTS)
    for command in (("export", kernel, "--out", tmp_path / "new"), ("check", folder), ("validate", "--only", kernel)):
        result = run_refqcd(*command, "--gauge", path)
        assert (result.returncode, kind in " ".join(result.stderr.split())) == (2, True)
    for given in (path, *[read_gauge(path)] * (kind == "open in t")):
        with pytest.raises(FieldError, match=re.escape(kind)):
            check_kernel(lambda *fields: fields[-1], kernel, gauge=given)
        with pytest.raises(FieldError, match=re.escape(kind)):
            validate(only=[kernel], gauge=given)


def test_a_hop_is_checked_on_open_links(saved, tmp_path):
    path, folder = saved(openqcd(*configuration("open in t"))), tmp_path / "cases"
    export("wilson_hop", folder, gauge=path)
    evaluate(folder, folder)
    assert check_folder(folder, gauge=path)
    wilson_hop = CATALOGUE["wilson_hop"].function
    plain = {"gauge": path, "precisions": "double", "variants": {"parity": None, "dagger": False, "xpay": False}}
    assert check_kernel(lambda links, psi: wilson_hop(links, psi), "wilson_hop", **plain)
    with pytest.raises(AssertionError):
        assert check_kernel(lambda links, psi: wilson_hop(links + (links == 0), psi), "wilson_hop", **plain)
