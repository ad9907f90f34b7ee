import pickle
import subprocess
import sys
from functools import partial

import pytest
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV, cross_val_score

from latticework.metrics import accuracy_scorer, span_f1_scorer

X = [["Ada", "wrote"], ["ask", "Bo", "now"]] * 3
Y = [["B-PER", "O"], ["O", "B-PER", "O"]] * 3


class CapitalsTagger(BaseEstimator):
    def __init__(self, tag="I-PER"):
        self.tag = tag

    def fit(self, X, y):
        return self

    def predict(self, X):
        return [[self.tag if word.istitle() else "O" for word in words] for words in X]


@pytest.mark.parametrize(
    ("scorer", "expected"),
    [(accuracy_scorer, 0.6), (span_f1_scorer, 1), (partial(span_f1_scorer, mode="strict"), 0)],
)
def test_pickled_scorers_cross_validate_on_nested_labels(scorer, expected):
    scorer = pickle.loads(pickle.dumps(scorer))
    assert cross_val_score(CapitalsTagger(), X, Y, scoring=scorer, cv=3).tolist() == [expected] * 3


def test_grid_search_takes_several_scorers():
    scoring = {"accuracy": accuracy_scorer, "f1": span_f1_scorer}
    grid = {"tag": ["O", "B-PER", "B-LOC"]}
    search = GridSearchCV(CapitalsTagger(), grid, scoring=scoring, refit="f1", cv=3).fit(X, Y)
    assert (search.best_params_, search.best_score_) == ({"tag": "B-PER"}, 1)


def test_importing_metrics_loads_neither_numba_nor_scikit_learn():
    code = "import sys, latticework.metrics; assert not {'numba', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
