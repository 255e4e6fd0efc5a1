"""Each function stands once in a bundle, under a name that tells it apart."""

import json
import re
from collections import Counter

import pytest
from support import ROOT, C, compile_bundle, qemu, run, rvvtune

OUT = ROOT / "out"


@pytest.fixture
def acme(tmp_path):
    """A further target with the K1's winners."""
    document = json.loads((ROOT / "tuning/results/spacemit-k1.json").read_text())
    document["target"] |= {"name": "acme", "marchid": "0x77"}
    (tmp_path / "tuning/results").mkdir(parents=True)
    (tmp_path / "tuning/results/acme.json").write_text(json.dumps(document))
    return tmp_path


def test_no_long_function_repeats_another():
    bodies = Counter(
        re.sub(r"\b(f16|f32|qd8|qs8)_\w+|\s", r"\1", body)
        for path in OUT.glob("*.[ch]")
        for head, body in re.findall(r"(?ms)^(\w[^;{}]*?\)) {$(.*?)^}$", path.read_text())
        if body.count("\n") >= 30 and "tiling = {" not in body  # which only names its tiles
        if "_for_" not in head  # which only names a target's winners
    )
    assert len(bodies) > 200
    assert [body[:200] for body, count in bodies.items() if count > 1] == []


def test_names_say_what_differs_and_constants_have_names():
    texts = "".join(path.read_text() for path in OUT.glob("*.[ch]"))
    assert not re.search(r"(?<!\bin)_v\d\b", texts)
    assert "f32_conv_" not in (OUT / "rvvk_f32_gemm.c").read_text()
    exp = (OUT / "rvvk_f32_unary.c").read_text().split("// ---- ")[1]
    assert "const float inv_ln2 = 0x1.715476p+0f;" in exp
    assert not re.search(r"__riscv_.*0x", re.sub(r",\n", ",", exp))


@pytest.mark.slow
def test_a_further_target_with_the_same_winners_adds_under_10_kb(acme):
    rvvtune("emit", cwd=acme)
    sizes = [sum(x.stat().st_size for x in folder.iterdir()) for folder in (OUT, acme / "out")]
    assert 0 < sizes[1] - sizes[0] < 10_000
    assert re.search(
        r"\[RVVK_TARGET_ACME\] = {\d+, \d+}", (acme / "out/rvvk_f32_gemm.c").read_text()
    )


@pytest.mark.parametrize(
    ("options", "chosen"), [((), "spacemit-k1"), (("--prefer", "acme"), "acme")]
)
def test_it_takes_over_unknown_cores_only_on_request(acme, options, chosen):
    rvvtune("emit", "--kernel", "f32_abs", *options, cwd=acme)
    rvvtune("emit", "--check", cwd=acme)
    bundle = compile_bundle(acme / "out", acme / "objects")
    program = bundle.without("rvvk_select").link(C / "mock_cpu.c")
    assert run(*qemu(), program, 256, 1, 0, 0, 0).stdout.split()[0] == chosen
