"""The lattice of a plain semi-Markov model, for scores that a network gives to whole spans."""

from functools import lru_cache

import numpy as np

from latticework.structures.spans.lattice import Lattice


@lru_cache(maxsize=256)
def tiling_lattice(n_widths: int, n_types: int, has_pairs: bool) -> Lattice:
    """Its parts are (tokens, widths, types), by a span's first token, and then [previous, current].

    A span is scored as it opens, and then counts down the tokens that it has left.
    """
    n_whole, n_pairs = n_widths * n_types, n_types**2 * has_pairs
    final, neutral = 1, n_whole + n_pairs
    spans = 2 + np.arange(n_whole).reshape(n_widths, n_types)
    if has_pairs:
        entries, ended = 2 + n_whole + np.arange(2 * n_types).reshape(2, n_types)
        pairs = n_whole + np.arange(n_pairs).reshape(n_types, n_types)
        entering = [_rows(0, entries, neutral), _rows(ended[:, None], entries, pairs)]
    else:  # Every span starts at the first node, as the path does.
        entries = ended = np.zeros(n_types, int)
        entering = []
    edges = [*entering, _rows(entries, spans, spans - 2), _rows(spans[0], final, neutral)]
    carries = [_rows(spans[0], ended), _rows(spans[1:], spans[:-1])]
    n_nodes = 2 + n_whole + 2 * n_types * has_pairs
    return Lattice(np.vstack(edges), np.vstack(carries), n_nodes, final, 0, n_whole, n_pairs)


def _rows(*columns: np.ndarray | int) -> np.ndarray:
    return np.stack(np.broadcast_arrays(*columns), -1).reshape(-1, len(columns)).astype(np.uint32)
