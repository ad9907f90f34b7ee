"""Which columns of a CoNLL file are the label and the inputs. A fault is a ValueError."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from latticework.data.corpora.blocks import Arrangement, Layout, column_number, split_columns
from latticework.data.corpora.columns import InputColumns, token_from
from latticework.data.corpora.joined import label_columns
from latticework.data.corpora.lookalikes import misplaced_labels
from latticework.data.io.text import count


def arrange(width: int, sample: Sequence[Sequence[list[str]]], layout: Layout) -> Arrangement:
    """`sample` has the rows of the first sentences."""
    if (like := layout.like) is None:
        return _without_a_model(width, sample, layout)
    if layout.label_column is None and not layout.ignore:
        found = list(_as_in_training(width, like))
    else:
        found = list(_as_told(width, like, layout))
    if layout.has_labels:
        found = [each for each in found if each.label is not None]
    if not found:
        label = "a label" if layout.has_labels else "an optional label"
        remedy = ", or leave others out with --ignore" * (width > like.width + 1)
        raise ValueError(
            f"the row has {count(width, 'column')}, but the model needs "
            f"{count(like.width, 'input column')} and {label}. "
            f"Give the columns of the training file{remedy}{advice_on_text(layout)}"
        )

    def fits(each: Arrangement) -> bool:
        return not like.mismatch([[token_from(r, each.inputs) for r in rows] for rows in sample])

    return found[0] if len(found) == 1 else next(filter(fits, found), found[0])


def advice_on_text(layout: Layout) -> str:
    """For a file that cannot be a model's columns."""
    takes_text = layout.like is not None and 1 in layout.like.widths and not layout.has_labels
    return ". If each line is a text, give --format text" * takes_text


def _without_a_model(
    width: int, sample: Sequence[Sequence[list[str]]], layout: Layout
) -> Arrangement:
    n_kept = width - len({column_number(column, width) for column in layout.ignore})
    if layout.has_labels and n_kept == 1:
        remedy = "Ignore fewer" if layout.ignore else "Separate them with a space or a tab"
        problem = f"the row has 1 column{' left' * (width > 1)}, but a token and a label are needed"
        raise ValueError(f"{problem}. {remedy}")
    has_room = (n_kept if layout.label_column is None else width) > 1
    has_labels = has_room if layout.has_labels is None else layout.has_labels
    found = split_columns(width, layout.ignore, has_labels, layout.label_column)
    if found.label is None or layout.label_column is not None:
        return found
    if doubt := misplaced_labels(sample, found.inputs, found.label):
        raise ValueError(doubt)
    return found


def _as_in_training(width: int, like: InputColumns) -> Iterator[Arrangement]:
    """The training file's columns, less the label, those ignored or those that are not read."""
    every = set(range(like.width + len(like.ignored) + len(label_columns(like.label))))
    label, inputs, joined = split_columns(len(every), like.ignored, True, like.label)
    read = [inputs[j] for j in like.used]
    labels = {label, *joined}
    for kept, given in ((every, inputs), ({*inputs, *labels}, inputs), ({*read, *labels}, read)):
        for present in (kept, kept - labels):
            if len(present) == width:
                order = [j for j in every if j in present]
                at = order.index(label) if label in order else None
                further = [order.index(j) for j in joined if j in order]
                yield Arrangement(at, list(map(order.index, given)), further)


def _as_told(width: int, like: InputColumns, layout: Layout) -> Iterator[Arrangement]:
    label = like.label if layout.label_column is None else layout.label_column
    for column in layout.ignore:  # Refuse a bad number here, since faults are suppressed below.
        column_number(column, width)
    for ignored in [layout.ignore] if layout.ignore else [like.ignored, ()]:
        for has_labels in (True, False):
            with suppress(ValueError):
                found = split_columns(width, ignored, has_labels, label)
                if len(found.inputs) in like.widths:
                    yield found
