"""Whether the first row of a CSV table names its columns."""

from itertools import pairwise

from latticework.data.tables.decimals import is_figure
from latticework.data.tables.roles import LABEL_NAMES
from latticework.data.tables.schema import NOT_AVAILABLE, Schema, is_number


def is_header(first: list[str], rows: list[list[str]], like: Schema | None) -> bool:
    """Raises ValueError where the rows leave a doubt, since either mistake would be silent."""
    if like is not None and like.has_header and set(like.inputs) <= set(first):
        return True
    below = {
        j: [cell for row in rows if (cell := row[j].strip()).lower() not in NOT_AVAILABLE]
        for j, word in enumerate(first)
        if not is_figure(word) and word.lower() not in NOT_AVAILABLE
    }
    if any(cells and all(map(is_figure, cells)) for cells in below.values()):
        return True
    if like is not None and like.columns is not None and not like.has_header:
        return False
    new = [j for j, cells in below.items() if first[j] not in cells]
    if any(first[j].lower() in LABEL_NAMES for j in new):
        return True
    numbers = [cell for cell in first if is_figure(cell)]
    if new and len(new) == len(below) and not numbers:
        return True
    # A new word says nothing in a column of names or identifiers.
    stands_out = any(0 < 2 * len(set(below[j])) <= len(below[j]) for j in new)
    counts_up = len(numbers) > 2 and numbers == list(map(str, range(len(numbers))))
    if stands_out or counts_up or (new and (not numbers or _are_evenly_spaced(numbers))):
        raise ValueError("this row may be names or data. Give --header or --no-header")
    return False


def _are_evenly_spaced(numbers: list[str]) -> bool:
    """As years and wavelengths are."""
    values = [float(text) for cell in numbers if is_number(text := cell.replace(",", "."))]
    steps = {round(after - before, 6) for before, after in pairwise(values)}
    return len(values) > 2 and len(steps) == 1 and 0 not in steps
