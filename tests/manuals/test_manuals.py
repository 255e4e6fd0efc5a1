"""A user's family that was written by an earlier release's manual still tunes, unchanged."""

import shutil

import pytest
from support import ROOT, SHARED_WORK, compile_bundle, rvvtune, stored

K1, K3 = "spacemit-k1", "spacemit-k3"
SMALL_PRODUCT = ("--where", "rows=6,lmul=4,unroll=4", "--shape", "12x32:32x32")
# The folder in tests/, the kernels, the target, and options that keep the search short.
CASES = [
    ("manuals/release1", ["u32_total"], K1, ("--where", "flaw=none")),
    ("manuals/release1", ["f32_ramp", "f16_ramp"], K1, ()),
    ("release1/project/kernels", ["f32_softsign"], K1, ("--where", "lmul=4,unroll=1")),
    ("release1/project/kernels", ["f32_negate", "f32_negate_clip"], K1, ()),
    ("manuals/release2", ["my_dot"], K1, ("--where", "lmul=2")),
    ("manuals/release2", ["f32_my_chain"], K1, ()),
    ("manuals/release2", ["f16_squares"], K3, ()),
    ("release2/project/kernels", ["u32_total", "f32_my_abs"], K1, ("--where", "lmul=4")),
    ("release2/project/kernels", ["f16_my_gemm"], K1, SMALL_PRODUCT),
]
FUSED = '[fused.f32_negate_clip]\nbase = "f32_negate"\nchain = "clip:-1:2"\n'


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "kernels", "target", "options"), CASES, ids=[f"{x[0]}:{x[1][0]}" for x in CASES]
)
def test_it_tunes_from_nothing_and_its_bundle_builds(tmp_path, folder, kernels, target, options):
    shutil.copytree(ROOT / "tests" / folder, tmp_path / "kernels")
    settings = 'format = 1\ntemplates = ["kernels"]\n[bundle]\npostops = ["clip"]\n'
    (tmp_path / "rvvtune.toml").write_text(settings + FUSED * ("f32_negate_clip" in kernels))
    chosen = [word for kernel in kernels for word in ("--kernel", kernel)]
    done = rvvtune("tune", *chosen, "--target", target, *options, *SHARED_WORK, cwd=tmp_path)
    assert " 0 rejected" in done.stdout
    results = stored(tmp_path, target)
    for kernel in kernels:
        assert results[kernel]["workloads"]
        assert all(x["winner"] and x["time"] > 0 for x in results[kernel]["workloads"])
    rvvtune("emit", *chosen, "--target", target, "--out", "own", cwd=tmp_path)
    bundle = compile_bundle(tmp_path / "own", tmp_path / "objects", flags=["-DRVVK_REQUIRE_VECTOR"])
    built = b"".join(path.read_bytes() for path in bundle.objects)
    assert [x for x in kernels if f"rvvk_{x}\0".encode() not in built] == []
