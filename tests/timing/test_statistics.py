"""The race between variants, under a seeded noisy timer, and the choice among its finishers."""

import random
from collections import Counter

from rvvtune.tuning.timing.measure import Sample, disturbances
from rvvtune.tuning.timing.race import FIRST_SAMPLES, race
from rvvtune.tuning.timing.ranking import Ranking


def noisy_race(truth, seed, has_time=lambda: True):
    """5% noise, and one sample in twenty up to three times too long."""
    generator = random.Random(seed)
    taken = {name: [] for name in truth}

    def sample(names, count):
        for name in names:
            while len(taken[name]) < count:
                outlier = generator.uniform(1.3, 3) if generator.random() < 0.05 else 1
                taken[name].append(truth[name] * generator.gauss(1, 0.05) * outlier)
        return {name: taken[name][:count] for name in names}

    times, tied = race(list(truth), sample, has_time)
    return Ranking(times, tuple(tied)), taken


FIELD = {"best": 100, "second": 103, "third": 104, "slow": 120, "hopeless": 300}


def test_a_variant_3_percent_ahead_wins():
    winners = Counter(noisy_race(FIELD, seed)[0].finalists()[0] for seed in range(100))
    assert winners["best"] >= 95


def test_1_percent_apart_is_a_tie():
    ties = [len(noisy_race({"new": 100, "old": 101}, seed)[0].tied) for seed in range(100)]
    assert ties.count(2) >= 95


def test_clear_losers_are_dropped_early():
    _, taken = noisy_race(FIELD, 1)
    assert len(taken["hopeless"]) == FIRST_SAMPLES
    assert len(taken["slow"]) < len(taken["best"]) / 3


def test_a_spent_budget_ends_the_race_in_a_tie():
    ranking, taken = noisy_race(FIELD, 1, has_time=lambda: False)
    assert {"best", "second"} <= set(ranking.tied)
    assert len(taken["best"]) == FIRST_SAMPLES


def test_a_finalist_that_does_not_spill_is_preferred():
    assert Ranking({"spills": 100, "clean": 102.9}).finalists({"spills"}) == ["clean", "spills"]
    assert Ranking({"spills": 100, "clean": 103.1}).finalists({"spills"}) == ["spills"]


def test_a_busy_core_and_a_changing_clock_are_noticed():
    steady = [Sample(1, 1000, 995, 1600, 0)] * 20
    assert disturbances(steady) == []
    assert "busy" in disturbances(steady + [Sample(1, 2000, 995, 1600, 0)] * 5)[0]
    assert "clock speed" in disturbances(steady + [Sample(1, 1000, 995, 1200, 0)] * 5)[0]
