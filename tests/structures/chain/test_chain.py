import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from latticework.arrays import offsets_of
from latticework.metrics.tags import TagSet
from latticework.structures.chain.batch import Chains
from latticework.structures.chain.schemes import allowed_tags
from tests.brute_force import path_scores


@st.composite
def batches(draw, label_counts=(1, 2, 3, 5, 16, 17, 35)):
    """Sequences and transitions, at scales that take the scaled path and the log-space one."""
    n_labels = draw(st.sampled_from(label_counts))
    longest = 4 if n_labels < 6 else 2
    lengths = draw(st.lists(st.integers(0, longest), min_size=1, max_size=3))
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    scales = st.sampled_from([1, 1, 40, 1e4])
    sequences = [rng.normal(size=(n, n_labels)) * draw(scales) for n in lengths]
    transitions = rng.normal(size=(n_labels, n_labels)) * draw(scales)
    for matrix in [*sequences, transitions]:
        if draw(st.booleans()):
            forbidden = rng.random(matrix.shape) < 0.3
            forbidden[:, 0] = False  # so that there is a path
            matrix[forbidden] = -np.inf
    return sequences, transitions


def chains_of(sequences, transitions):
    return Chains.of(np.concatenate(sequences), offsets_of(sequences), transitions)


def probabilities(scores, transitions):
    paths = path_scores(scores, transitions)
    log_partition = logsumexp(list(paths.values()))
    return {path: np.exp(score - log_partition) for path, score in paths.items()}, log_partition


@given(batches())
def test_argmax_is_the_best_of_all_labellings(batch):
    paths, scores = chains_of(*batch).argmax()
    every = [path_scores(sequence, batch[1]) for sequence in batch[0]]
    assert paths.tolist() == [label for found in every for label in max(found, key=found.get)]
    assert scores == pytest.approx([max(found.values()) for found in every])


@given(batches())
def test_marginals_and_log_partition_agree_with_enumeration(batch):
    chains = chains_of(*batch)
    before = chains.scores.copy()
    marginals, log_partitions = chains.marginals()
    for i, sequence in enumerate(batch[0]):
        paths, log_partition = probabilities(sequence, batch[1])
        expected = np.zeros_like(sequence)
        for path, probability in paths.items():
            expected[range(len(path)), list(path)] += probability
        assert log_partitions[i] == pytest.approx(log_partition, rel=1e-12, abs=1e-12)
        found = marginals[chains.offsets[i] : chains.offsets[i + 1]]
        np.testing.assert_allclose(found, expected, atol=1e-10)
    np.testing.assert_array_equal(chains.scores, before)


@given(batches(), st.sampled_from([1, 2, 7, 10**9]))
def test_kbest_is_the_head_of_the_sorted_labellings(batch, k):
    for i, sequence in enumerate(batch[0]):
        every = path_scores(sequence, batch[1])
        paths, scores = chains_of(*batch).kbest(i, k)
        assert scores == pytest.approx(sorted(every.values(), reverse=True)[:k])
        assert scores == pytest.approx([every[tuple(path)] for path in paths])
        assert len(set(map(tuple, paths))) == len(paths)


@pytest.mark.parametrize("labels", ["O B-a I-a B-b I-b", "O B-a I-a E-a S-a", "O I-a E-a I-b E-b"])
@given(batch=batches(label_counts=[5]))
def test_span_probability_sums_the_labellings_that_have_the_span(labels, batch):
    tags, chains = TagSet(labels.split()), chains_of(*batch)
    expected = {}
    for first, sequence in zip(chains.offsets, batch[0], strict=False):
        for path, probability in probabilities(sequence, batch[1])[0].items():
            spans = tags.spans(np.array(path, int), np.array([0, len(path)]))
            for start, stop in zip(*spans, strict=True):
                key = first + start, first + stop, tags.types.index(tags.types[path[start]])
                expected[key] = expected.get(key, 0) + probability
    keys = sorted(expected)
    found = chains.span_probabilities(tags, *np.array(keys, int).reshape(-1, 3).T)
    assert found == pytest.approx([expected[key] for key in keys], abs=1e-9)


def test_pins_and_constraints_remove_exactly_the_labellings_that_break_them():
    labels, rng = ["O", "B-a", "I-a"], np.random.default_rng(0)
    scores, transitions = rng.normal(size=(4, 3)), rng.normal(size=(3, 3))
    chains = chains_of([scores], transitions).pinned(np.array([-1, -1, 2, -1]))
    paths, _ = chains.constrained(allowed_tags(labels, "IOB2")).kbest(0, 100)
    texts = {path: "0" + "".join(map(str, path)) for path in path_scores(scores, transitions)}
    assert set(map(tuple, paths)) == {
        p for p, text in texts.items() if p[2] == 2 and "02" not in text
    }


def test_ties_go_to_the_first_label():
    chains = chains_of([np.zeros((3, 4))], np.zeros((4, 4)))
    assert chains.argmax()[0].tolist() == chains.kbest(0, 1)[0][0].tolist() == [0, 0, 0]


def test_a_sequence_with_no_path_has_probability_zero():
    chains = chains_of([np.zeros((2, 2))], np.full((2, 2), -np.inf))
    assert chains.argmax()[1][0] == chains.marginals()[1][0] == -np.inf
    assert len(chains.kbest(0, 3)[0]) == 0


@pytest.mark.parametrize("corner", [0.0, -np.inf])
def test_a_million_tokens_keep_their_precision(corner):
    transitions = np.array([[0.0, 0.0], [0.0, corner]])
    marginals, log_partition = chains_of([np.zeros((10**6, 2))], transitions).marginals()
    # Strings of 0 and 1 grow by 2 per token, and by the golden ratio where 11 is forbidden.
    growth = 2 if corner == 0 else (1 + 5**0.5) / 2
    assert log_partition[0] == pytest.approx(10**6 * np.log(growth), rel=1e-6)
    assert marginals[500_000, 1] == pytest.approx(0.5 if corner == 0 else 1 / (1 + growth**2))


def test_one_huge_score_leaves_the_other_tokens_alone():
    scores = np.array([[1e30, 0], [0, 1.0]])
    chains = chains_of([scores], np.zeros((2, 2)))
    assert chains.argmax()[0].tolist() == [0, 1]
    assert chains.marginals()[0][1, 1] == pytest.approx(1 / (1 + np.exp(-1)))
