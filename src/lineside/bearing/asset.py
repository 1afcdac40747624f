"""The bearing asset's declaration."""

from lineside.asset import Asset
from lineside.bearing.options import BearingOptions, BearingSimulateOptions

ASSET = Asset(
    name="bearing",
    options=BearingOptions,
    simulate_options=BearingSimulateOptions,
    cases="lineside.bearing.cases:cases",
    simulator="lineside.bearing.simulator:simulate",
    methods={
        "default": "lineside.bearing.default:FaultLines",
        "paper": "lineside.bearing.paper.method:Paper",
        "pca": "lineside.bearing.paper.comparisons:WithPCA",
        "lda": "lineside.bearing.paper.comparisons:WithLDA",
        "jade": "lineside.bearing.paper.comparisons:WithJADE",
        "vmd": "lineside.bearing.paper.comparisons:WithVMD",
        "rbf": "lineside.bearing.paper.comparisons:WithRBF",
        "svm": "lineside.bearing.paper.comparisons:WithSVM",
        "bp": "lineside.bearing.paper.comparisons:WithBP",
        "ga-svm": "lineside.bearing.paper.comparisons:WithGeneticSVM",
        "ga-bp": "lineside.bearing.paper.comparisons:WithGeneticBP",
        "no-doppler": "lineside.bearing.paper.comparisons:NoDoppler",
        "no-denoise": "lineside.bearing.paper.comparisons:NoDenoise",
        "no-omp": "lineside.bearing.paper.comparisons:NoOMP",
        "no-rssd": "lineside.bearing.paper.comparisons:NoRSSD",
        "no-q-search": "lineside.bearing.paper.comparisons:NoQSearch",
        "no-kjade": "lineside.bearing.paper.comparisons:NoKJADE",
    },
    features="lineside.bearing.paper.method:TenFeatures",
    reproduction="lineside.bearing.paper.reproduction:reproduction",
    demo={
        "bench": {"units": 1, "recordings": 1},
        "train": {"scene": "train", "units": 1, "recordings": 1, "axles": 24},
    },
)
