"""The structured hinge by enumeration."""

from itertools import pairwise, product

import numpy as np
from scipy.optimize import LinearConstraint, minimize

from tests.brute_force import labelling_scores


def hamming(truth, labels, costs=None):
    return sum((costs or {}).get((a, b), a != b) for a, b in zip(truth, labels, strict=True))


def penalty(model):
    weights = np.array([*model.state_features_.values(), *model.transition_features_.values()])
    weights = np.append(weights, getattr(model, "intercept_", []))
    return model.l1 * np.abs(weights).sum() + model.l2 * weights @ weights


def chain_objective(model, X, y, costs=None):
    loss = 0.0
    for tokens, truth in zip(X, y, strict=True):
        scores = labelling_scores(model, tokens)
        loss += max(score + hamming(truth, path, costs) for path, score in scores.items())
        loss -= scores[tuple(truth)]
    return loss + penalty(model)


def chain_features(tokens, labels):
    """The joint features of a sequence from `random_corpus`."""
    features, ids = np.zeros((15, 3)), ["xyz".index(label) for label in labels]
    for token, label in zip(tokens, ids, strict=True):
        for name, value in token.items():
            features[3 + int(name[1:]), label] += value
    for pair in pairwise(ids):
        features[pair] += 1
    return features.ravel()


def chain_optimum(X, y, l2, costs=None):
    """Of the quadratic program with a slack for each sequence, and a row for each labelling."""
    rows, floors, n = [], [], len(X)
    for slack, tokens, truth in zip(np.eye(n), X, y, strict=True):
        for path in product("xyz", repeat=len(truth)):
            rows.append(np.r_[slack, chain_features(tokens, truth) - chain_features(tokens, path)])
            floors.append(hamming(truth, path, costs))
    return minimize(
        lambda z: (z[:n].sum() + l2 * z[n:] @ z[n:], np.r_[np.ones(n), 2 * l2 * z[n:]]),
        np.zeros(len(rows[0])),
        jac=True,
        method="SLSQP",
        constraints=LinearConstraint(np.array(rows), floors),
        options={"ftol": 1e-11, "maxiter": 500},
    ).fun
