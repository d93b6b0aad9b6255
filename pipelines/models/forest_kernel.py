"""Run trees on a table of bytes, many rows at a time. The sums are LightGBM's, bit for bit.

Leaves are numbered from the left, and each row starts at leaf 0. The nodes are then visited from
the root down, and each moves the rows that stand at its first leaf, and that go right, to the first
leaf of its right child. That needs no branch, so a processor does dozens of rows in one step.
"""

import math
import re
from typing import NamedTuple, Self

import numba
import numpy as np

_FIELDS = "split_feature", "threshold", "left_child", "right_child", "leaf_value"
_MOST_LEAVES = 127
_ROWS_AT_ONCE = 1024


class FlatTrees(NamedTuple):
    columns: np.ndarray
    """(nodes,)"""
    nodes: np.ndarray
    """(nodes, 3): the highest value that goes left, the first leaf, and the right child's."""
    starts: np.ndarray
    """(trees + 1,): each tree's first node."""
    leaves: np.ndarray
    """(trees, leaves)"""

    @classmethod
    def of(cls, text: str) -> Self | None:
        """From LightGBM's text format, in which child ~n is leaf n. None if a tree is too large."""
        trees = [dict(re.findall(r"(?m)^(\w+)=(.*)", each)) for each in text.split("\nTree=")[1:]]
        if any(int(tree["num_leaves"]) > _MOST_LEAVES for tree in trees):
            return None
        nodes: list[list[int]] = []
        starts, leaves = [0], np.zeros((len(trees), _MOST_LEAVES))

        def visit(at: int, first: int) -> int:
            if at < 0:
                leaves[len(starts) - 1, first] = float(values[~at])
                return first + 1
            nodes.append(own := [int(columns[at]), math.floor(float(limits[at])), first])
            own.append(visit(int(left[at]), first))
            return visit(int(right[at]), own[-1])

        for tree in trees:
            columns, limits, left, right, values = (tree[name].split() for name in _FIELDS)
            visit(0 if columns else ~0, 0)
            starts.append(len(nodes))
        table = np.array(nodes, int).reshape(-1, 4)
        small = table[:, 1:].clip(-128, 127).astype(np.int8)
        return cls(table[:, 0].copy(), small, np.array(starts), leaves)

    def log_odds(self, table: np.ndarray) -> np.ndarray:
        total = np.zeros(len(table))
        for first in range(0, len(table), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            _add(table[rows].T.copy(), *self, total[rows])
        return total


@numba.njit(nogil=True)
def _add(
    by_column: np.ndarray,
    columns: np.ndarray,
    nodes: np.ndarray,
    starts: np.ndarray,
    leaves: np.ndarray,
    total: np.ndarray,
) -> None:
    leaf = np.empty(len(total), np.int8)
    for tree in range(len(leaves)):
        for row in range(len(total)):
            leaf[row] = 0
        for node in range(starts[tree], starts[tree + 1]):
            values = by_column[columns[node]]
            limit, first, right = nodes[node, 0], nodes[node, 1], nodes[node, 2]
            for row in range(len(total)):
                leaf[row] = right if (leaf[row] == first) & (values[row] > limit) else leaf[row]
        for row in range(len(total)):
            total[row] += leaves[tree, np.uint8(leaf[row])]
