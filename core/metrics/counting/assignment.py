"""Pairing true objects with result objects one-to-one."""

from collections.abc import Mapping

import numpy as np


def best_pairs(gains: Mapping[tuple[int, int], float]) -> dict[int, int]:
    """The pairing of largest total gain, as result id by true id. Only listed (true, result) pairs are chosen."""
    if not gains:
        return {}
    truths, rows = np.unique([truth for truth, _ in gains], return_inverse=True)
    results, columns = np.unique([result for _, result in gains], return_inverse=True)
    table = np.zeros((len(truths), len(results)))
    table[rows, columns] = list(gains.values())
    rows, columns = np.arange(len(truths)), table.argmax(axis=1)
    best = table[rows, columns]
    is_plain = best.min() > 0 and (table == best[:, None]).sum() == len(rows) == len(set(columns.tolist()))
    if not is_plain:  # which it is if every true object has a favourite of its own
        from scipy.optimize import linear_sum_assignment  # importing it takes longer than a small job

        rows, columns = linear_sum_assignment(table, maximize=True)
    pairs = zip(truths[rows].tolist(), results[columns].tolist(), strict=True)
    return {truth: result for truth, result in pairs if (truth, result) in gains}
