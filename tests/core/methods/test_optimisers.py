from itertools import combinations, pairwise, product

import numpy as np
import pytest

from tubelab.core.graphcut.expansion import Candidates, minimise
from tubelab.core.graphcut.maxflow import make_graph
from tubelab.core.methods.tubes.linking import longest_paths


def random_edges(rng, count):
    return np.array([pair for pair in combinations(range(count), 2) if rng.random() < 0.5 or pair == (0, 1)])


@pytest.mark.parametrize("seed", range(25))
def test_each_path_is_the_longest_of_what_is_left(seed):
    rng, left = np.random.default_rng(seed), set(range(8))
    pairs = random_edges(rng, 8)
    weights = rng.uniform(0.1, 1, len(pairs))
    weight = dict(zip(map(tuple, pairs.tolist()), weights, strict=True))

    def longest():
        paths = (path for length in range(2, 9) for path in combinations(sorted(left), length))
        return max([0, *(sum(weight.get(edge, -np.inf) for edge in pairwise(path)) for path in paths)])

    for edges in longest_paths(pairs, weights, 8):
        assert weights[edges].sum() == pytest.approx(longest())
        left -= set(pairs[edges].flat)
    assert longest() == 0


@pytest.mark.parametrize(("seed", "labels"), list(product(range(20), (2, 4))))
def test_no_expansion_move_is_left_and_two_labels_are_solved_exactly(seed, labels):
    rng, count = np.random.default_rng(seed), 7
    (tails, heads), costs = random_edges(rng, count).T, rng.integers(-20, 20, (labels, count))
    weights = rng.integers(0, 15, len(tails))

    def energy(choice):
        return costs[choice, np.arange(count)].sum(axis=-1) + (choice[..., tails] != choice[..., heads]) @ weights

    found = minimise(
        make_graph(count, tails, heads, weights), [Candidates(np.arange(count), each) for each in costs], 9
    )
    subsets = np.array(list(product((0, 1), repeat=count)))
    assert all(energy(np.where(subsets, label, found)).min() >= energy(found) for label in range(labels))
    assert labels > 2 or energy(found) == energy(subsets).min()
