"""Minimising a Potts energy by alpha-expansion (Boykov, Veksler and Zabih, PAMI 2001).

The energy is each node's cost for its label, plus the weight of each edge whose ends have different labels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..kernel import kernel
from .maxflow import FREE, SOURCE, Graph, cut

_UNLABELLED = 2**28


class Candidates(NamedTuple):
    """The nodes that may take one label, and what it costs each. Costs are whole numbers, like the edges' weights."""

    nodes: Array
    costs: Array


@kernel
def _expand(graph: Graph, label: int, nodes: Array, costs: Array, labels: Array, paid: Array, capacity: Array) -> int:
    """Move the best set of nodes to `label`, and return how many. Costs are doubled, so that edges can be halved."""
    movable = labels[nodes] != label
    nodes, costs = nodes[movable], costs[movable]
    may_move, tree = np.zeros(len(labels), np.bool_), np.zeros(len(labels), np.int8)
    may_move[nodes] = True
    gain = np.empty(len(labels), np.int32)
    for place, node in enumerate(nodes):
        gain[node] = 2 * (paid[node] - costs[place])
        for arc in range(graph.first[node], graph.first[node + 1]):
            other, weight = graph.heads[arc], graph.weights[arc]
            apart = labels[node] != labels[other]
            if may_move[other]:
                capacity[arc] = weight if apart else 2 * weight
                gain[node] += weight if apart else 0
            else:
                gain[node] += 2 * weight * (int(apart) - int(labels[other] != label))
    cut(graph, nodes, capacity, gain, tree)
    moved = 0
    for place, node in enumerate(nodes):
        capacity[graph.first[node] : graph.first[node + 1]] = 0
        if tree[node] == SOURCE:
            labels[node], paid[node] = label, costs[place]
            moved += 1
        tree[node] = FREE
    return moved


def minimise(graph: Graph, candidates: Sequence[Candidates], rounds: int = 3) -> Array:
    """For each node, the index of its label. Every node must be a candidate for at least one."""
    count = len(graph.first) - 1
    offers = [(each.nodes.astype(np.int32, copy=False), each.costs.astype(np.int32, copy=False)) for each in candidates]
    labels, paid = np.zeros(count, np.int32), np.full(count, _UNLABELLED, np.int32)
    for label, (nodes, costs) in enumerate(offers):
        cheaper = costs < paid[nodes]
        labels[nodes[cheaper]], paid[nodes[cheaper]] = label, costs[cheaper]
    capacity = np.zeros(len(graph.heads), np.int32)
    for _ in range(1 if len(offers) == 2 else rounds):  # with two labels, one round is exact
        if not sum([_expand(graph, label, *offer, labels, paid, capacity) for label, offer in enumerate(offers)]):
            break
    return labels
