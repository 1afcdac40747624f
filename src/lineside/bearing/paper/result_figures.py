"""The paper's tables and figures of classification, with its values beside ours."""

import numpy as np

from lineside.evidence import Curves, Series
from lineside.learn.rbf import GeneticRBFNetwork, RBFNetwork
from lineside.message import Message
from lineside.workflow.evaluation import Evaluation, Result
from lineside.workflow.reproduction import Exhibit
from lineside.workflow.table import Table, percent

# Table 6: seconds of training and of testing, errors, and accuracy. The plain RBF network's
# accuracy is given in the text of Section 5.4.
PUBLISHED = {
    "paper": (497.93, 13.73, 9, 97.22),
    "svm": (531.60, 16.79, 136, 54.60),
    "bp": (612.69, 21.66, 67, 77.49),
    "ga-svm": (454.00, 11.82, 87, 71.32),
    "ga-bp": (511.61, 16.47, 11, 96.50),
    "rbf": (None, None, None, 79.6),
}
FUSIONS = ("pca", "lda", "jade", "paper")


def classification_exhibits(evaluation: Evaluation, seed: int) -> list[Exhibit]:
    """Figures 9 and 17 to 22, and Table 6, from the methods in `PUBLISHED` and `FUSIONS`."""
    tuned, plain = evaluation["paper"], evaluation["rbf"]
    return [
        Exhibit("Figure 9", Message("The genetic search"), tuned.history),
        Exhibit(
            "Figure 17",
            Message("The features after PCA, LDA, JADE and KJADE (paper)"),
            tuple(plot for name in FUSIONS if (plot := evaluation[name].embedding)),
        ),
        _training_error(tuned, seed),
        _answers("Figure 19", Message("The plain RBF network's answers"), plain),
        _answers("Figure 20", Message("The GA-RBF network's answers"), tuned),
        Exhibit(
            "Figure 21",
            Message("Confusion matrices"),
            (plain.confusion_table(), tuned.confusion_table()),
            Message("In the paper, GA-RBF gets every healthy and every roller sample right."),
        ),
        _efficiency(evaluation),
    ]


def _training_error(result: Result, seed: int) -> Exhibit:
    X = np.concatenate(list(result.points.values()))
    y = np.repeat(range(len(result.points)), [len(points) for points in result.points.values()])
    sizes = range(4, 29, 4)
    search = {name: result.settings[name] for name in ("population", "generations")}
    networks = {
        "RBF": [RBFNetwork(size, random_state=seed) for size in sizes],
        "GA-RBF": [GeneticRBFNetwork(size, **search, random_state=seed) for size in sizes],
    }
    series = tuple(
        Series(
            np.array(sizes),
            np.array([100 * (1 - network.fit(X, y).score(X, y)) for network in each]),
            Message("{name}", name=name),
        )
        for name, each in networks.items()
    )
    title = Message("Training error as the network grows")
    axes = Message("Hidden units"), Message("Training error (%)")
    note = Message("In the paper both curves level off after 22 steps, the tuned one lower.")
    return Exhibit("Figure 18", title, (Curves("training_error", title, *axes, series),), note)


def _answers(number: str, title: Message, result: Result) -> Exhibit:
    labels, _ = result.confusion
    truth, chosen = np.array(
        sorted(
            [labels.index(str(x)) + 1 for x in (p.case.label, p.chosen)] for p in result.predictions
        )
    ).T
    samples = np.arange(1, len(truth) + 1)
    series = (
        Series(samples, truth, Message("true")),
        Series(samples, chosen, Message("given"), points=True),
    )
    note = Message(
        "The states are {key}. Accuracy: {ours:.2%}, against the paper's {theirs}%.",
        key=", ".join(f"{number} {label}" for number, label in enumerate(labels, 1)),
        ours=result.accuracy,
        theirs=PUBLISHED[result.method][-1],
    )
    plot = Curves("answers", title, Message("Test sample"), Message("State"), series)
    return Exhibit(number, title, (plot,), note)


def _efficiency(evaluation: Evaluation) -> Exhibit:
    columns = (
        Message("method"),
        Message("paper's accuracy %"),
        Message("accuracy %"),
        Message("paper's errors"),
        Message("errors"),
        Message("paper's train s"),
        Message("train s"),
        Message("paper's test s"),
        Message("test s"),
    )
    rows = []
    for name, (train_s, test_s, errors, accuracy) in PUBLISHED.items():
        ours = evaluation[name]
        scores = accuracy, percent(ours.accuracy), errors, ours.errors
        rows.append((name, *scores, train_s, ours.train_s, test_s, ours.test_s))
    return Exhibit(
        "Table 6 and Figure 22",
        Message("GA-RBF (paper) against other classifiers"),
        (Table("efficiency", evaluation.protocol, columns, tuple(rows)),),
        Message(
            "Our errors are of {n} test samples. The same four bearings are in training and test, "
            "as in the paper, so no figure here says anything about a new bearing.",
            n=evaluation["paper"].n_scored,
        ),
    )
