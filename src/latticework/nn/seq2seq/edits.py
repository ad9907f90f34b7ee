"""Edit distances of many outputs, and the reference policy that is optimal for them."""

from latticework._jit import inner, kernel
from latticework.arrays import Ints


@inner
def _extend(above: Ints, symbol: int, gold: Ints, size: int, row: Ints) -> None:
    """The next row of Wagner and Fischer's table: the distance to each prefix of `gold`."""
    row[0] = above[0] + 1
    for j in range(size):
        row[j + 1] = min(above[j] + (gold[j] != symbol), above[j + 1] + 1, row[j] + 1)


@inner
def _resume_point(row: Ints, size: int, length: int, same_length: bool) -> int:
    """The gold prefix closest to an output of `length` symbols. Copying the rest is optimal.

    If the lengths must end equal, each symbol that the two differ by now costs one more edit.
    A tie goes to the prefix nearest in length, which reads a wrong symbol as a substitution.
    """
    best, least = 0, row[0] + length * same_length
    for j in range(1, size + 1):
        cost = row[j] + abs(j - length) * same_length
        if cost < least or (cost == least and abs(j - length) <= abs(best - length)):
            best, least = j, cost
    return best


@kernel
def align(
    outputs: Ints,
    gold: Ints,
    end: int,
    same_length: bool,
    table: Ints,
    distances: Ints,
    resume_points: Ints,
) -> None:
    """Compare `outputs` (examples, outputs, steps) with `gold` (examples, gold steps).

    Both are padded with `end`, gold at least once. `table` is (steps + 1, gold steps). An output
    reuses the table's rows for the prefix that it shares with the one before it.
    """
    for j in range(table.shape[1]):
        table[0, j] = j
    for i in range(outputs.shape[0]):
        size = 0
        while gold[i, size] != end:
            size += 1
        for k in range(outputs.shape[1]):
            length, is_shared = 0, k > 0
            while length < outputs.shape[2] and outputs[i, k, length] != end:
                symbol = outputs[i, k, length]
                is_shared = is_shared and symbol == outputs[i, k - 1, length]
                if not is_shared:
                    _extend(table[length], symbol, gold[i], size, table[length + 1])
                length += 1
            distances[i, k] = table[length, size]
            resume_points[i, k] = _resume_point(table[length], size, length, same_length)
