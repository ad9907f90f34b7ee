"""Chains by enumeration, and small random corpora, for comparison with the real code."""

from itertools import pairwise, product

import numpy as np
from scipy.special import logsumexp


def path_scores(scores, transitions):
    """Every labelling of one sequence that is not forbidden, with its score."""
    found = {}
    for path in product(range(len(transitions)), repeat=len(scores)):
        score = sum(scores[t, label] for t, label in enumerate(path))
        score += sum(transitions[pair] for pair in pairwise(path))
        if score > -np.inf:
            found[path] = score
    return found


def labelling_scores(model, tokens):
    """The score of every labelling of dict tokens, from a model's readable weights alone."""
    state, pairs, classes = model.state_features_, model.transition_features_, model.classes_
    scores = [
        [sum(value * state.get((name, c), 0) for name, value in token.items()) for c in classes]
        for token in tokens
    ]
    transitions = np.array([[pairs.get((a, b), 0.0) for b in classes] for a in classes])
    paths = path_scores(np.array(scores), transitions)
    return {tuple(classes[i] for i in path): score for path, score in paths.items()}


def crf_objective(model, X, y):
    loss = 0.0
    for tokens, labels in zip(X, y, strict=True):
        scores = labelling_scores(model, tokens)
        agreeing = [
            score
            for path, score in scores.items()
            if all(known in (None, label) for known, label in zip(labels, path, strict=True))
        ]
        loss += logsumexp(list(scores.values())) - logsumexp(agreeing)
    weights = np.array([*model.state_features_.values(), *model.transition_features_.values()])
    l2 = 0.3 if model.l2 is None else model.l2
    return loss + model.l1 * np.abs(weights).sum() + l2 * weights @ weights


def random_corpus(seed, n_sequences=60, labels="xyz", longest=4):
    """Dict tokens with signed values, and labels that depend on them and on each other."""
    rng = np.random.default_rng(seed)
    truth, transitions = rng.normal(size=(12, len(labels))), rng.normal(size=(len(labels),) * 2)
    X, y = [], []
    for _ in range(n_sequences):
        tokens, path = [], []
        for _ in range(rng.integers(1, longest + 1)):
            names, values = rng.choice(12, 3, replace=False), rng.normal(0.5, 1, 3)
            scores = values @ truth[names] + (transitions[path[-1]] if path else 0)
            path.append(np.argmax(scores + rng.gumbel(size=len(labels))))
            tokens.append({f"f{n}": float(v) for n, v in zip(names, values, strict=True)})
        X.append(tokens)
        y.append([labels[i] for i in path])
    return X, y
