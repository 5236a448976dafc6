"""`python -m ... bpr|vpr|jf FILE.npz`: seconds that the peers take on the arrays in the file."""

import json
import sys
import time

import numpy as np


def bpr(levels, truths):
    from pyEdgeEval import correspond_pixels
    from skimage.morphology import thin

    def boundary(labels):
        padded = np.pad(labels, ((0, 1), (0, 1)), mode="edge")
        return thin((padded[1:, :-1] != labels) | (padded[:-1, 1:] != labels) | (padded[1:, 1:] != labels))

    true_boundaries, matching, pairs = list(map(boundary, truths)), 0, 0
    for result in map(boundary, levels):
        began = time.perf_counter()
        pairs += sum(
            np.count_nonzero(correspond_pixels(result, truth, max_dist=0.0075)[1]) for truth in true_boundaries
        )
        matching += time.perf_counter() - began
    return {"matching": matching, "pairs": int(pairs)}


def vpr(levels, truths):
    from skimage.metrics import contingency_table

    for result in levels:
        for truth in truths:
            table = contingency_table(truth, result)
            table.max(axis=0), table.max(axis=1), table.sum(axis=1)
    return {}


def jf(results, truths):
    from vos_benchmark.evaluator import Evaluator

    evaluator = Evaluator()
    for result, truth in zip(results, truths, strict=True):
        evaluator.feed_frame(result, truth)
    return {"j": float(np.mean(list(evaluator.conclude()[0].values())))}


measure, arrays = globals()[sys.argv[1]], list(np.load(sys.argv[2]).values())
measure(*(array[:1, :64, :64] for array in arrays))  # imports
began = time.perf_counter()
figures = measure(*arrays)
print(json.dumps(figures | {"seconds": time.perf_counter() - began}))
