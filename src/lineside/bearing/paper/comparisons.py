"""The paper's comparisons and our ablations. Each changes one stage of the paper's method."""

from types import MappingProxyType
from typing import Any

from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import SVC

from lineside.bearing.paper.features import FEATURES
from lineside.bearing.paper.method import PaperChain
from lineside.learn.baselines import BPNetwork, GeneticSVC
from lineside.learn.jade import JADE
from lineside.learn.rbf import RBFNetwork
from lineside.recording import Array


class WithPCA(PaperChain):
    """Principal components in place of KJADE."""

    name = "pca"

    def fusion(self) -> Any:
        return PCA()

    def fit_estimator(self, X: Array, y: Array, groups: Array) -> None:
        most = min(self.settings.components, len(FEATURES), len(X))
        self.estimator.set_params(fusion__n_components=most).fit(X, y)


class WithLDA(PaperChain):
    """Linear discriminants, one fewer than the labels, in place of KJADE."""

    name = "lda"

    def fusion(self) -> Any:
        return LinearDiscriminantAnalysis()


class WithJADE(PaperChain):
    """JADE without a kernel."""

    name = "jade"

    def fusion(self) -> Any:
        return JADE(self.settings.components)


class WithVMD(PaperChain):
    """VMD's mode of greatest kurtosis in place of RSSD's low-resonance part."""

    name = "vmd"
    overrides = MappingProxyType({"separation": "vmd"})


class WithRBF(PaperChain):
    """The RBF network without the genetic search."""

    name = "rbf"

    def classifier(self) -> Any:
        return RBFNetwork(self.settings.centres, random_state=self.seed)


class WithSVM(PaperChain):
    """A support vector machine with scikit-learn's defaults."""

    name = "svm"

    def classifier(self) -> Any:
        return SVC()


class WithBP(PaperChain):
    """A back-propagation network."""

    name = "bp"

    def classifier(self) -> Any:
        return BPNetwork(random_state=self.seed)


class WithGeneticSVM(PaperChain):
    """A support vector machine, tuned by the genetic search."""

    name = "ga-svm"

    def classifier(self) -> Any:
        return GeneticSVC(search=self.search(), random_state=self.seed)


class WithGeneticBP(PaperChain):
    """A back-propagation network, started from the genetic search's weights."""

    name = "ga-bp"

    def classifier(self) -> Any:
        return BPNetwork(search=self.search(), random_state=self.seed)


class NoDoppler(PaperChain):
    """A passing bearing as one microphone recorded it. On a bench, nothing changes."""

    name = "no-doppler"
    overrides = MappingProxyType({"doppler": False})


class NoDenoise(PaperChain):
    """Without sparse denoising."""

    name = "no-denoise"
    overrides = MappingProxyType({"denoise": False})


class NoOMP(PaperChain):
    """Sparse denoising without the Gaussian measurement and its recovery."""

    name = "no-omp"
    overrides = MappingProxyType({"omp": False})


class NoRSSD(PaperChain):
    """Without resonance decomposition."""

    name = "no-rssd"
    overrides = MappingProxyType({"separation": "none"})


class NoQSearch(PaperChain):
    """The same two Q factors for every recording."""

    name = "no-q-search"
    overrides = MappingProxyType({"q_search": "none"})


class NoKJADE(PaperChain):
    """The standardised features go straight to the network."""

    name = "no-kjade"

    def fusion(self) -> Any:
        return "passthrough"
