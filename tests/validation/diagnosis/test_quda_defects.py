"""The defects that QUDA's own outputs record each get a useful account."""

import json

from refqcd.validation.folders.gold import packaged_gold


def test_each_defect_is_accounted_for(run_refqcd, tmp_path):
    assert run_refqcd("check", packaged_gold() / "quda_defects", "--json", tmp_path / "report.json").returncode == 1
    results = json.loads((tmp_path / "report.json").read_text(encoding="utf-8"))["results"]
    first = {result["case"]: result["causes"][0] for result in results}
    for case in ("zmobius_m5_dag", "zmobius_m5pre_dag", "zmobius_m5inv_dag"):
        assert first[case]["id"] == "fifth-dimension"
        assert "at the output slice" in first[case]["text"]
        assert "its coefficients conjugated" in first[case]["text"]
    assert first["quirk_offset_odd_parity"]["id"] == "parity"
    assert (
        "Re⟨x, x⟩ is extra, with the weight 1 and the term Re⟨z, z⟩ is missing"
        in first["quirk_blas_quadruplecgreduction"]["text"]
    )
    assert [result["status"] for result in results] == ["fail"] * 8
    assert "the right result added to the input psi" in first["quirk_shift_sym1"]["text"]
    assert "psi at the half-volume index of x is extra, with the weight 1" in first["quirk_laplace_dslash_even"]["text"]
    assert "K† A⁻† A⁻† psi, where" in first["quirk_twisted_clover_dslash_odd_dag"]["text"]
