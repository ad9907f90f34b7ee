"""Every output of each structure, and its score, written from the manual's table of shapes."""

from functools import cache
from itertools import combinations, pairwise, product

import torch

from latticework.nn import StructuredLayer
from tests.structures.own import Ring
from tests.structures.trees.test_tree_inference import is_projective, is_tree


class Case:
    """`parts(y)` gives an output's indices into one row's scores, and into its further scores."""

    lengths = (3, 0, 4, 1, 2)
    has_plain = True
    further = "pairs"
    further_shape = None  # of one row
    fixed = {}  # noqa: RUF012

    def cost(self, truth, y):
        return sum(a != b for a, b in zip(truth, y, strict=True))

    def target(self, outputs):
        rows = [[*y, *[self.padding] * (self.shape[0] - len(y))] for y in outputs]
        return torch.tensor(rows)

    padding = -100

    def decoded(self, found):
        return [
            tuple(_tuples(each) for each in row if each != self.padding) for row in found.tolist()
        ]

    def layer(self, backend="auto"):
        return StructuredLayer(self.structure, backend=backend)

    def draw(self, seed=0, scale=1.0, forbidden=0.0):
        """The scores, and a list with the further scores if there are any."""
        generator, found = torch.Generator().manual_seed(seed), []
        for shape in filter(None, [self.shape, self.further_shape]):
            size = len(self.lengths), *shape
            scores = scale * torch.randn(size, generator=generator, dtype=torch.float64)
            scores[torch.rand(size, generator=generator) < forbidden] = -torch.inf
            found.append(scores.requires_grad_())
        return found

    def more(self, further):
        return {self.further: further[0], **self.fixed} if further else {}

    @cache  # noqa: B019
    def table(self, n):
        """The outputs, and how often each has each part of the flattened scores."""
        outputs, shapes = list(self.outputs(n)), [*filter(None, [self.shape, self.further_shape])]
        counts = [torch.zeros(len(outputs), *shape).double().numpy() for shape in shapes]
        for k, y in enumerate(outputs):
            for own, parts in zip(counts, self.parts(y), strict=False):
                for part in parts:
                    own[k][part] += 1
        return outputs, torch.cat([torch.from_numpy(own).flatten(1) for own in counts], 1)

    def totals(self, tensors):
        """For each row, the score of each output."""
        flat = torch.cat([each.flatten(1) for each in tensors], 1)
        counts = (self.table(n)[1] for n in self.lengths)
        return [(c * row.where(c > 0, 0)).sum(1) for c, row in zip(counts, flat, strict=True)]


def _tuples(value):
    return tuple(value) if isinstance(value, list) else value


class Projective(Case):
    structure, shape = "projective", (5, 5)

    def outputs(self, n):
        for heads in product(range(n), repeat=n):
            if not n or (
                is_tree(heads) and (self.structure != "projective" or is_projective(heads))
            ):
                yield tuple((h + 1) * (h != d) for d, h in enumerate(heads))

    def parts(self, y):
        return [[(h - 1 if h else d, d) for d, h in enumerate(y)]]


class Spanning(Projective):
    structure = "spanning-tree"


class Labelled(Projective):
    shape, lengths, padding = (3, 3, 2), (3, 0, 1, 2), [-100, -100]

    def outputs(self, n):
        for heads, relations in product(super().outputs(n), product(range(2), repeat=n)):
            yield tuple(zip(heads, relations, strict=True))

    def parts(self, y):
        return [[(h - 1 if h else d, d, relation) for d, (h, relation) in enumerate(y)]]


class Segments(Case):
    structure, shape, further_shape = "segments:max_length=3", (5, 3, 2), (2, 2)
    padding = [-100] * 3

    def outputs(self, n, start=0):
        if start == n:
            yield ()
        for stop, kind in product(range(start + 1, min(start + self.shape[1], n) + 1), range(2)):
            yield from (((start, stop, kind), *rest) for rest in self.outputs(n, stop))

    def parts(self, y):
        is_band = "max_length" in self.structure
        spans = [(start, stop - 1 - start * is_band, kind) for start, stop, kind in y]
        return spans, [(a[2], b[2]) for a, b in pairwise(y)]

    def cost(self, truth, y):
        return sum(stop - start for start, stop, _ in set(y) - set(truth))

    def target(self, outputs):
        return [list(y)[::-1] for y in outputs]


class SquareSegments(Segments):
    structure, shape, further_shape = "segments", (4, 4, 2), None


class Nested(Segments):
    structure, shape, further_shape, lengths = "nested", (4, 4, 1), None, (3, 0, 4, 1)

    def outputs(self, n):
        extents = [(i, j) for i in range(n) for j in range(min(n, i + self.shape[1]), i, -1)]
        spans = [(*extent, kind) for extent in extents for kind in range(self.shape[2])]
        for y in (y for size in range(len(spans) + 1) for y in combinations(spans, size)):
            if not any(a[0] < b[0] < a[1] < b[1] for a, b in combinations(y, 2)):
                yield y

    def cost(self, truth, y):
        return len(set(truth) ^ set(y))


class ShortNested(Nested):
    structure, shape, lengths = "nested:max_length=2", (4, 2, 2), (3, 0, 2, 1)


class Chain(Case):
    structure, shape, further_shape = "chain", (5, 2), (2, 2)

    def outputs(self, n):
        return product(range(self.shape[1]), repeat=n)

    def parts(self, y):
        return list(enumerate(y)), list(pairwise(y))

    def more(self, further):
        return {"pairs": further[0][0]}

    def totals(self, tensors):
        return super().totals([tensors[0], tensors[1][:1].expand_as(tensors[1])])


class Graph(Case):
    structure, shape, further_shape, has_plain = "graph", (4, 3), (4, 3, 3), False
    fixed = {"edges": [[1, 0], [1, 2], [3, 1], [0, 1]]}  # noqa: RUF012
    outputs = Chain.outputs

    def parts(self, y):
        edges = enumerate(self.fixed["edges"])
        return list(enumerate(y)), [(k, y[a], y[b]) for k, (a, b) in edges if max(a, b) < len(y)]


class LabelSet(Graph):
    structure, shape, further_shape = "multilabel", (4,), (4,)

    def outputs(self, n):
        return product(range(2), repeat=n)

    def parts(self, y):
        nodes, edges = super().parts(y)
        return [j for j, is_on in nodes if is_on], [k for k, a, b in edges if a and b]


class Own(Case):
    structure, has_plain, further = Ring(), False, "shared"
    shape, further_shape, lengths = (4, Ring.n_labels), (Ring.n_shared,), (3, 4, 2)

    def outputs(self, n):
        return product(range(Ring.n_labels), repeat=n)

    def parts(self, y):
        n_local, parts = len(y) * Ring.n_labels, self.structure.parts([0] * len(y), y)
        local = [divmod(part, Ring.n_labels) for part in parts if part < n_local]
        return local, [part - n_local for part in parts if part >= n_local]

    def target(self, outputs):
        return outputs

    def decoded(self, found):
        return [tuple(y or ()) for y in found]


KINDS = Projective, Spanning, Labelled, Segments, SquareSegments, Nested, ShortNested
CASES = [kind() for kind in (*KINDS, Chain, Graph, LabelSet, Own)]
