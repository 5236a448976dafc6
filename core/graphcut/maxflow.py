"""Minimum cuts by two search trees that are reused between augmenting paths (Boykov and Kolmogorov, PAMI 2004)."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..kernel import kernel

FREE, SOURCE, SINK = 0, 1, -1
_TERMINAL, _ORPHAN = -1, -2


class Graph(NamedTuple):
    """Each edge is two arcs. A node's arcs are `first[node]` up to `first[node + 1]`."""

    first: Array
    heads: Array
    twins: Array
    weights: Array


@kernel
def _arcs(count: int, tails: Array, heads: Array, weights: Array) -> tuple[Array, Array, Array, Array]:
    first = np.zeros(count + 1, np.int32)
    for edge in range(len(tails)):
        first[tails[edge] + 1] += 1
        first[heads[edge] + 1] += 1
    first = np.cumsum(first).astype(np.int32)
    place = first.copy()
    targets, twins, costs = np.empty((3, 2 * len(tails)), np.int32)
    for edge in range(len(tails)):
        tail, head = tails[edge], heads[edge]
        out = place[tail]
        place[tail] += 1
        back = place[head]
        place[head] += 1
        targets[out], targets[back], twins[out], twins[back] = head, tail, back, out
        costs[out] = costs[back] = weights[edge]
    return first, targets, twins, costs


def make_graph(count: int, tails: Array, heads: Array, weights: Array) -> Graph:
    """From undirected edges with whole-number weights."""
    return Graph(*_arcs(count, *(each.astype(np.int32, copy=False) for each in (tails, heads, weights))))


@kernel
def cut(graph: Graph, nodes: Array, capacity: Array, supply: Array, tree: Array) -> None:
    """Sets `tree` to SOURCE for those `nodes` that lie on the source's side.

    `supply` is the capacity from the source, or negative, to the sink. Arcs to other nodes must have no capacity, and
    `tree` must be FREE for them. The capacities are used up.
    """
    first, heads, twins = graph.first, graph.heads, graph.twins
    parent, checked, depth = np.empty((3, len(tree)), np.int32)  # parent: the arc that leads to it
    is_active = np.zeros(len(tree), np.bool_)
    room = len(nodes) + 1
    active, orphans = np.empty((2, room), np.int32)  # two ring buffers
    front = back = clock = 0
    for node in nodes:
        tree[node], parent[node], checked[node], depth[node] = np.sign(supply[node]), _TERMINAL, 0, 1
        if tree[node] != FREE:
            active[back], is_active[node] = node, True
            back += 1
    while front != back:
        node, side, bridge = active[front], tree[active[front]], -1
        for arc in range(first[node], first[node + 1] if side != FREE else 0):
            onward, other = arc if side == SOURCE else twins[arc], heads[arc]
            if capacity[onward] == 0:
                continue
            if tree[other] == -side:
                bridge = onward
                break
            if tree[other] == FREE:
                tree[other] = side
                parent[other] = twins[arc]
                checked[other] = checked[node]
                depth[other] = depth[node] + 1
                if not is_active[other]:
                    active[back], is_active[other], back = other, True, (back + 1) % room
        if bridge < 0:
            is_active[node], front = False, (front + 1) % room
            continue

        flow, ends = capacity[bridge], (heads[twins[bridge]], heads[bridge])
        for node in ends:
            while parent[node] != _TERMINAL:
                flow = min(flow, capacity[twins[parent[node]] if tree[node] == SOURCE else parent[node]])
                node = heads[parent[node]]
            flow = min(flow, abs(supply[node]))
        capacity[bridge] -= flow
        capacity[twins[bridge]] += flow
        waiting = last = 0
        for node in ends:
            while True:
                up = parent[node]
                if up == _TERMINAL:
                    supply[node] -= flow * tree[node]
                    left = supply[node]
                else:
                    arc = twins[up] if tree[node] == SOURCE else up
                    capacity[arc] -= flow
                    capacity[twins[arc]] += flow
                    left = capacity[arc]
                if left == 0:
                    orphans[last], parent[node], last = node, _ORPHAN, last + 1
                if up == _TERMINAL:
                    break
                node = heads[up]

        clock += 1
        while waiting != last:
            orphan, waiting = orphans[waiting], (waiting + 1) % room
            side, best, nearest = tree[orphan], -1, 2**31 - 1
            for arc in range(first[orphan], first[orphan + 1]):
                if tree[heads[arc]] != side or capacity[twins[arc] if side == SOURCE else arc] == 0:
                    continue
                node, steps = heads[arc], 0
                while checked[node] != clock and parent[node] >= 0:
                    node, steps = heads[parent[node]], steps + 1
                if parent[node] == _ORPHAN:
                    continue
                if checked[node] != clock:
                    checked[node], depth[node] = clock, 1
                steps += depth[node]
                if steps < nearest:
                    best, nearest = arc, steps
                node = heads[arc]
                while checked[node] != clock:
                    checked[node], depth[node] = clock, steps
                    node, steps = heads[parent[node]], steps - 1
            if best >= 0:
                parent[orphan], checked[orphan], depth[orphan] = best, clock, nearest + 1
                continue
            tree[orphan] = FREE
            for arc in range(first[orphan], first[orphan + 1]):
                other = heads[arc]
                if tree[other] != side:
                    continue
                if capacity[twins[arc] if side == SOURCE else arc] > 0 and not is_active[other]:
                    active[back], is_active[other], back = other, True, (back + 1) % room
                if parent[other] == twins[arc]:
                    orphans[last], parent[other], last = other, _ORPHAN, (last + 1) % room
