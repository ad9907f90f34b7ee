"""The parts of spans in plain terms, for the entries of `CASES`. Spans are [start, stop, label]."""

from itertools import combinations, pairwise, product

MAX_LENGTH = 2


def spans_of(y):
    """From IOB2 tags, or from spans."""
    if not any(isinstance(tag, str) for tag in y):
        return [tuple(span) for span in y]
    ends = [t for t, tag in enumerate([*y, "O"]) if tag[0] != "I"]
    return [(a, b, y[a][2:]) for a, b in pairwise(ends) if y[a] != "O"]


def taggings(x):
    every = product(["O", "B-A", "I-A", "B-B", "I-B"], repeat=len(x))
    return [
        list(y) for y in every if all(b[0] != "I" or a[1:] == b[1:] for a, b in pairwise(["O", *y]))
    ]


def nestings(x):
    """Only B may lie inside another span, and only inside A."""
    spans = [[a, b, name] for a in range(len(x)) for b in range(len(x), a, -1) for name in "AB"]
    every = (each for size in range(2 * len(x) + 1) for each in combinations(spans, size))
    return [
        list(each)
        for each in every
        if all(s[1] <= t[0] or (t[1] <= s[1] and s[2] < t[2]) for s, t in combinations(each, 2))
    ]


def parts(spans, start, stop, outer=""):
    """Of a stretch: (token, label) for a label, and (group, name) for any other weight."""
    path, names, t = f"{outer}/" * bool(outer), ["(start)"], start
    while t < stop:
        if not (here := [span for span in spans if span[0] == t]):
            yield from [(t, f"in {outer}")] if outer else [(t, "in O"), (t, "all of O")]
            names, t = [*names, "O"], t + 1
            continue
        (_, end, name), inner = here[0], [s for s in spans if t <= s[0] < here[0][1]][1:]
        is_single = end - t == 1 and not inner
        yield from (
            [(t, f"all of {name}")]
            if is_single
            else [(t, f"first of {name}"), (end - 1, f"last of {name}")]
        )
        if inner:
            yield from parts(inner, t, end, name)
        else:
            yield from ((k, f"in {name}") for k in range(t, end))
            is_long = end - t > MAX_LENGTH
            yield (
                ("shared", (path + name, f"{path}(long)"))
                if is_long
                else (f"U:length={end - t}", name)
            )
        names, t = [*names, name], end
    yield from (("shared", (path + a, path + b)) for a, b in pairwise([*names, "(end)"]))


def local(x, y):
    return [part for part in parts(spans_of(y), 0, len(x)) if isinstance(part[0], int)]


def others(x, y):
    return [part for part in parts(spans_of(y), 0, len(x)) if isinstance(part[0], str)]


def cost(truth, y):
    return len({*local(range(3), truth)} ^ {*local(range(3), y)}) / 2
