import pytest

import latticework as lw
from latticework.cli.kinds import KINDS
from latticework.models.kinds import ESTIMATORS, estimator_type
from latticework.report import overview


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_kind_and_its_estimator_lead_to_each_other(kind):
    assert estimator_type(kind)._kind == kind


def test_a_subclass_has_the_kind_of_its_base_whatever_its_name():
    class CRF(lw.LatentSVM):
        pass

    assert CRF()._kind == "latent-svm"


def test_inspect_and_the_commands_know_every_kind():
    assert overview._KINDS.keys() == ESTIMATORS.keys()
    assert KINDS.keys() == ESTIMATORS.keys() - {"search-task"}  # which needs the user's code
