"""Static int8 through the public functions, against numpy, bit for bit on every path."""

import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from support import ROOT, TILE, C, is_vmadot, library, marked_instructions, qemu, ran

K1 = "spacemit-k1"
F32 = np.float32
# As in int8.c: a scale, a zero point, and the lowest level.
IMAGE, RELU, PLAIN = (F32(0.02), -7, -128), (F32(0.05), -100, -100), (F32(0.07), 11, -128)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder, options = tmp_path_factory.mktemp("int8"), ("--target", K1)
    bundle = library(folder, "qs8_*", options=options, flags=["-DRVVK_ASSUME_IME"])
    return bundle.link(C / "int8.c", ROOT / "bench/ime.c", f"-I{ROOT}/bench")


def rounded(values, output):
    return np.clip(np.rint(values) + output[1], output[2], 127).astype(np.int64)


def windows(x):
    """Height, width, channel and the two taps."""
    return sliding_window_view(np.pad(x, ((1, 1), (1, 1), (0, 0))), (3, 3), axis=(0, 1))


class Network:
    def __init__(self, side, channels):
        self.sizes, self._random = (side, channels), np.random.default_rng(side * channels)
        image = self._random.normal(size=(side, side, channels)).astype(F32)
        self.input = image.tobytes()
        x = rounded(image / IMAGE[0], IMAGE)
        dense = self._layer("hwcij,oijc->hwo", windows(x - IMAGE[1]), (3, 3, channels), IMAGE, RELU)
        each = self._layer("hwcij,cij->hwc", windows(dense - RELU[1]), (3, 3), RELU, PLAIN)
        # With a ratio of 1, only the fma rounds, and doubles hold its exact value.
        total = (each - PLAIN[1]) + (x - IMAGE[1]) * np.float64(IMAGE[0] / PLAIN[0])
        total = rounded(total.astype(F32), PLAIN)
        sums, taps = (windows(y).sum(axis=(3, 4)) for y in (total - PLAIN[1], np.ones_like(total)))
        pooled = rounded(sums.astype(F32) * (PLAIN[0] / (RELU[0] * taps.astype(F32))), RELU)
        last = self._layer("hwc,oc->hwo", pooled - RELU[1], (channels,), RELU, PLAIN)
        self.levels = np.array([x, dense, each, total, pooled, last, dense], np.int8)
        self.floats = (last - PLAIN[1]).astype(F32) * PLAIN[0]

    def _layer(self, sum_over, x, shape, given, output):
        n = self.sizes[1]
        weights = self._random.integers(-127, 128, (n, *shape), np.int8)
        scale = (self._random.uniform(0.005, 0.02, n) / np.sqrt(np.prod(shape))).astype(F32)
        bias = self._random.integers(-9000, 9000, n, np.int32)
        self.input += weights.tobytes() + scale.tobytes() + bias.tobytes()
        sums = np.einsum(sum_over, x, weights.astype(np.int64)) + bias
        return rounded(sums.astype(F32) * (given[0] * scale / output[0]), output)

    def check(self, program, packed, target=K1, vlen=256, mode="plain"):
        argv = map(str, (*qemu(vlen), program, target, *self.sizes, packed, mode))
        out = subprocess.run([*argv], input=self.input, capture_output=True, check=True).stdout
        got = np.frombuffer(out, np.int8, self.levels.size).reshape(self.levels.shape)
        np.testing.assert_array_equal(got, self.levels)
        assert out[self.levels.size :] == self.floats.tobytes()

    def instructions(self, program, folder, mode):
        (folder / "input").write_bytes(self.input)
        emulator = ("sh", "-c", f'"$@" <{folder}/input >/dev/null', "sh", *qemu())
        arguments = (K1, *self.sizes, folder / "packed", mode)
        return marked_instructions(program, *arguments, emulator=emulator)


def test_weights_packed_on_one_core_give_the_same_bits_on_every_other(program, tmp_path):
    network, places = Network(6, 37), [(K1, 128), (K1, 1024), ("portable", 256)]
    assert len(np.unique(network.levels[5])) > 50
    for first, place in enumerate(places):
        for target, vlen in (place, *places):
            network.check(program, tmp_path / f"packed{first}", target, vlen)


@settings(max_examples=12)
@given(st.integers(1, 12), st.integers(1, 70), st.sampled_from([128, 256, 512]))
def test_any_shape(program, tmp_path_factory, side, channels, vlen):
    Network(side, channels).check(program, tmp_path_factory.mktemp("any") / "packed", vlen=vlen)


def test_every_kernel_is_vector_code_and_only_a_thread_that_opts_in_uses_ime(program, tmp_path):
    network = Network(6, 40)
    calls = network.instructions(program, tmp_path, "plain")
    functions = [
        "qs8_from_f32",
        TILE,
        "depthwise.*_(tile|slide)$",
        "qs8_add",
        "qs8_pool",
        TILE,
        "qs8_to_f32",
    ]
    for call, function in zip(calls, functions, strict=True):
        assert ran(call, function)
    assert not any(any(map(is_vmadot, call)) for call in calls)
    calls = network.instructions(program, tmp_path, "ime")
    assert [i for i, call in enumerate(calls) if any(map(is_vmadot, call))] == [1, 5]
    # The patches of the first are all gathered, and most of the second's are read in place.
    for side, channels in (9, 41), (13, 16):
        Network(side, channels).check(program, tmp_path / f"packed{side}", mode="ime")
