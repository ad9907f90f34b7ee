"""Random numbers as functions of a seed and an index, so that roll-outs can share them.

Saved parsers and SEARN mixtures depend on these exact values.
"""

from numpy import int64, uint64

from latticework._jit import kernel


@kernel
def draw(seed: int, index: int) -> int:
    """63 random bits, which can be a seed in turn. This is SplitMix64."""
    x = uint64(seed) + (uint64(index) + uint64(1)) * uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> uint64(27))) * uint64(0x94D049BB133111EB)
    return int(int64((x ^ (x >> uint64(31))) >> uint64(1)))
