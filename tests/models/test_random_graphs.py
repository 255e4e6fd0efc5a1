"""Compiled random graphs, against ONNX Runtime."""

import onnx
import pytest
from compiled import assert_agrees
from random_graphs import TOLERANCES, kind_of, random_graph


def check(seed, folder, **options):
    model, inputs = random_graph(seed)
    print(*map(onnx.printer.to_text, model.graph.node), sep="\n")
    assert_agrees(model, inputs, folder, TOLERANCES[kind_of(seed)], **options)


def name(seed):
    return f"{seed}-{kind_of(seed)}"


@pytest.mark.parametrize(
    "seed",
    [*range(10), *(pytest.param(x, marks=pytest.mark.slow) for x in range(10, 110))],
    ids=name,
)
def test_a_graph_agrees_on_the_host(seed, tmp_path):
    check(seed, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10, 20), ids=name)
def test_a_graph_agrees_on_vector_code_with_three_threads(seed, tmp_path):
    check(seed, tmp_path, vlen=256, threads=3)
