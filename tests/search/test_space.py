"""The order of trials, on made-up costs over the real spaces."""

import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rvvtune.generator.catalog import load_catalog
from rvvtune.generator.variants import enumerate_variants
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.records.targets import find_target
from rvvtune.tuning.search.exploring import Thoroughness, explore
from rvvtune.tuning.search.space import BATCH_SIZE, Space

SPECS = load_catalog().specs
SPACES = {
    name: Space(SPECS[name], enumerate_variants(SPECS[name], find_target("spacemit-k1").machine)[0])
    for name in ("f32_gemm", "f32_tanh", "f32_conv_depthwise", "f32_abs")
}
LARGE = st.sampled_from(["f32_gemm", "f32_tanh", "f32_conv_depthwise"])
SEEDS = st.integers(0, 1 << 32)
USUAL = Thoroughness()


def bowl(space, seed):
    """Its lowest point, and a cost that rises with each step from there."""
    generator = random.Random(seed)
    lowest = generator.choice(space.variants).params
    slopes = {axis: generator.uniform(0.02, 0.2) for axis in space.spec.axes}

    def cost(variant):
        steps = (
            slopes[axis] * (min(x, 1) if isinstance(values[0], str) else x)
            for axis, values in space.spec.axes.items()
            for x in [abs(values.index(variant.params[axis]) - values.index(lowest[axis]))]
        )
        return math.exp(sum(steps))

    return cost


def scoring(cost, order=None):
    def scorer(variants):
        if order is not None:
            order.extend(x for x in variants if x not in order)
        return {variant: cost(variant) for variant in variants}

    return scorer


def group(space, variant):
    return tuple(variant.params[axis] for axis in space.spec.group_axes)


@settings(max_examples=30)
@given(LARGE, SEEDS)
def test_a_third_of_the_trials_finds_the_lowest_point(name, seed):
    space = SPACES[name]
    tried = explore(space, scoring(cost := bowl(space, seed)), USUAL)
    assert min(map(cost, tried)) == 1
    assert len(set(tried)) == len(tried) < len(space.variants) / 3


@settings(max_examples=20)
@given(LARGE, SEEDS)
def test_a_wrong_model_hides_no_family_and_no_winner(name, seed):
    space, measured = SPACES[name], []
    truth, belief = bowl(space, seed), bowl(space, seed + 1)
    explore(space, scoring(truth, measured), USUAL, guide=scoring(belief))
    first = measured[: len(space.seeds())]
    assert belief(first[0]) == 1
    assert {group(space, x) for x in measured} == {group(space, x) for x in space.variants}
    assert first == sorted(first, key=belief)
    assert min(map(truth, measured)) == 1


def test_a_budget_or_the_option_finds_what_no_slope_leads_to():
    space = SPACES["f32_tanh"]
    usual = explore(space, scoring(lambda _: 1), USUAL)
    hidden = next(x for x in reversed(space.variants) if x not in usual)
    scorer = scoring(lambda x: 0.5 if x == hidden else 1)
    assert hidden not in explore(space, scorer, Thoroughness(spare=Budget(0)))
    for thorough in (Thoroughness(tries_all=True), Thoroughness(spare=Budget(600))):
        assert set(explore(space, scorer, thorough)) == set(space.variants)


def test_the_one_variant_that_passes_is_found():
    space = SPACES["f32_tanh"]
    sound = next(x for x in space.variants if x not in space.seeds())
    assert sound in explore(space, scoring(lambda x: 1 if x == sound else math.inf), USUAL)


def test_a_few_variants_are_all_tried():
    space = SPACES["f32_abs"]
    assert len(space.variants) <= BATCH_SIZE
    assert explore(space, scoring(bowl(space, 1)), USUAL) == list(space.variants)


@pytest.mark.parametrize("name", ["f32_gemm", "f16_gemm_fast", "f32_conv", "f32_conv_winograd"])
def test_every_tile_that_fits_is_in_the_space(name):
    variants = enumerate_variants(SPECS[name], find_target("spacemit-k1").machine)[0]
    assert {tuple(x.params[axis] for axis in ("rows", "lmul", "vectors")) for x in variants} == {
        (rows, lmul, vectors)
        for rows in range(1, 17)
        for lmul in (1, 2, 4, 8)
        for vectors in range(1, 5)
        if lmul * vectors * (rows + 1) <= 32
    }
