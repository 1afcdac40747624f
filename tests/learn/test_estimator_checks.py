import pytest
from sklearn.utils.estimator_checks import check_estimator

from lineside.learn.baselines import BPNetwork, GeneticSVC
from lineside.learn.dbn import DBN
from lineside.learn.jade import JADE, KernelJADE
from lineside.learn.lssvm import LSSVM, GeneticLSSVM
from lineside.learn.rbf import GeneticRBFNetwork, RBFNetwork

SMALL = {"population": 3, "generations": 1}


@pytest.mark.parametrize(
    "estimator",
    [
        JADE(),
        KernelJADE(),
        RBFNetwork(),
        GeneticRBFNetwork(**SMALL),
        GeneticSVC(search=SMALL),
        BPNetwork(4, search=SMALL),
        LSSVM(),
        GeneticLSSVM(10.0, search=SMALL),
        DBN((8, 8), pretraining_epochs=1, epochs=30, learning_rate=0.2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_passes_scikit_learns_checks(estimator):
    outcomes = check_estimator(estimator, on_skip=None)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 40
