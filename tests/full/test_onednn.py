"""Our references, and our reading of benchdnn's syntax, against the real oneDNN on this host."""

from pathlib import Path

import onednn
import pytest
from support import BENCHDNN, ROOT, run

from rvvtune.generator.catalog import load_catalog
from rvvtune.generator.chains import BROADCASTS, POSTOPS, parse_chain
from rvvtune.generator.render import Renderer
from rvvtune.tuning.bundle.contents import Bundle
from rvvtune.tuning.problems.batches import read_batch
from rvvtune.tuning.problems.benchdnn import parse_descriptor

POOLS = [
    "ic3_iw11ow6kw3sw2pw1",
    "ic5_iw12ow4kw2sw3pw0",  # input left over on the right
    "ic4_iw9ow7kw3sw1pw1dw1",
    "mb1ic17_ih9oh5kh3sh2ph1_iw12ow7kw2sw2pw1",
    "ic3_ih10oh4kh3sh2ph1dh1_iw7ow7kw3pw2dw1",
    "ic9_ih7oh1kh7",
    "mb1ic3_id5od3kd3sd2pd1_ih6oh5kh2_iw7ow3kw2sw3pw1",
]
CONVOLUTIONS = [
    "ic3oc5_iw9ow5kw3sw2pw1",
    "ic5oc7_ih6oh6kh3ph1_iw9ow4kw2sw2pw0",
    "g2ic6oc4_ih9oh7kh3ph1dh1_iw8ow3kw3sw2pw2dw2",
    "g5ic5oc5_ih8oh4kh3sh2ph1",
    "g3ic3oc6_ih5oh8kh3ph3",
    "mb1ic17oc9_ih4oh4kh1",
]
_BINARY = [op.name for op in POSTOPS.values() if op.has_operand]
_BARE = "relu square abs sqrt linear clip hardsigmoid hardswish exp log tanh logistic elu"
# No chain feeds a NaN to a later step, where we differ on purpose.
CHAINS = [
    *_BARE.split(),
    *("gelu_erf", "gelu_tanh", "silu", "relu:0.1", "elu:1.5", "linear:0.5:-1", "clip:-1:1.5"),
    *("hardsigmoid:0.4:0.25", "hardswish:0.1667:0.5"),
    *(f"{op}:f32{policy}" for op in _BINARY for policy in ("", ":per_oc", ":per_tensor")),
    "mul:f32:per_oc+add:f32:per_oc+hardswish:0.1667:0.5",
]
# oneDNN's pooling takes no sum.
SUMS = ["sum", "sum:-0.25", "sum:0.5+gelu_erf+add:f32:per_tensor", "relu:0.5+sum:2"]


@pytest.fixture(scope="module")
def compare(tmp_path_factory):
    prefix, folder = onednn.set_up(), tmp_path_factory.mktemp("onednn")
    catalog = load_catalog([])
    bundle = Bundle(Renderer(catalog), [catalog.specs["f32_pool"]])
    (folder / "rvvk.h").write_text(bundle.support_files()["rvvk.h"])
    includes = [f"-I{folder}", f"-I{ROOT}/generator/templates", "-isystem", prefix / "include"]
    libraries = [prefix / "lib/libdnnl.so", f"-Wl,-rpath-link,{prefix}/lib"]
    source, program = Path(__file__).with_name("onednn_compare.cpp"), folder / "compare"
    run("g++", "-std=c++17", "-O1", "-Wall", *includes, source, *libraries, "-o", program)
    environment = onednn.environment(prefix)

    def compare(kind, descriptor, chain="", symmetric=False, check=True, **changes):
        sizes = parse_descriptor("conv" if kind == "conv" else "pool", descriptor) | changes
        words = [kind, sizes["mb"], sizes.get("g", 1), sizes["ic"]]
        words += [sizes.get("oc", sizes["ic"]), sizes["dims"]]
        for axis in "dhw"[-sizes["dims"] :]:
            i, o, k, s, p, d = (sizes[letter + axis] for letter in "iokspd")
            right = p if symmetric else (o - 1) * s + (k - 1) * (d + 1) + 1 - i - p
            words += [i, o, k, s, p, d, right]
        for text, step in zip(chain.split("+"), parse_chain(chain), strict=bool(chain)):
            words += [text, step.op.code, step.alpha, step.beta, BROADCASTS.index(step.broadcast)]
        done = run(program, *words, check=check, env=environment)
        assert not check or int(done.stdout.split()[0]) > 0
        return done

    return compare


def has_empty_window(sizes):
    axes = ([sizes[letter + axis] for letter in "iokspd"] for axis in "dhw")
    return any(
        not any(0 <= output * s + tap * (d + 1) - p < i for tap in range(k))
        for i, o, k, s, p, d in axes
        for output in range(o)
    )


def listed(name):
    return read_batch(BENCHDNN / name) if (BENCHDNN / name).exists() else []


@pytest.mark.parametrize("descriptor", POOLS + listed("pool_shapes_basic"))
def test_pooling(compare, descriptor):
    compare("max", descriptor)
    compare("padded", descriptor)
    # An average over no input is 0 here, on purpose, where oneDNN refuses the problem.
    if not has_empty_window(parse_descriptor("pool", descriptor)):
        compare("average", descriptor)


@pytest.mark.parametrize(
    "descriptor", CONVOLUTIONS + [x for x in listed("conv_shapes_basic") if "_id" not in x]
)
def test_convolution(compare, descriptor):
    compare("conv", descriptor)


@pytest.mark.parametrize("chain", CHAINS + SUMS)
def test_post_ops(compare, chain):
    compare("conv", CONVOLUTIONS[1], chain)
    if chain not in SUMS:
        # On select, oneDNN 3.13's JIT pooling disagrees with its own other implementations.
        # A dilated problem goes to its reference code.
        compare("max", POOLS[4] if chain.startswith("select") else POOLS[3], chain)


def test_every_post_op_that_onednn_has_is_compared():
    compared = {step.op.name for chain in CHAINS + SUMS for step in parse_chain(chain)}
    assert POSTOPS.keys() - compared == {"sin", "cos"}


@pytest.mark.parametrize(
    ("kind", "descriptor"),
    [
        ("max", "ic3_iw11kw3"),
        ("padded", "ic3_ih12kh3sh2ph1"),
        ("average", "ic2_id7kd2dd1pd1"),
        ("max", "ic3_iw9ow9kw5"),  # the padding is deduced
        ("conv", "ic3oc4_ih11kh3sh3ph2dh1"),
        ("conv", "ic3oc4_ih8oh8kh3dh1"),
    ],
)
def test_onednn_accepts_the_sizes_that_a_descriptor_leaves_out(compare, kind, descriptor):
    compare(kind, descriptor, symmetric=True)
    width = parse_descriptor("conv" if kind == "conv" else "pool", descriptor)["ow"]
    wrong = compare(kind, descriptor, symmetric=True, check=False, ow=width + 1)
    assert "oneDNN refuses" in wrong.stdout
