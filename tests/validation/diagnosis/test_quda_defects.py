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
        assert "does not conjugate" in first[case]["text"]
    assert first["quirk_offset_odd_parity"]["id"] == "parity"
    assert "result[3] has the value that belongs in result[0]" in first["quirk_blas_quadruplecgreduction"]["text"]
    assert [result["status"] for result in results] == ["fail"] * 8
    assert "psi + (the right result)" in first["quirk_shift_sym1"]["text"]
