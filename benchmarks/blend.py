"""What random convolutions would add to the clinical blend, out of fold on Challenge 2012's set a.

python benchmarks/blend.py FOLDER [HOURS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.special import logit
from sklearn.metrics import log_loss, roc_auc_score

from earliest_model import ConvolutionClassifier
from pipelines.console.studies import Orders, run_studies
from pipelines.dataset.series import Series
from pipelines.runtime.progress import unwatched
from pipelines.steps.run import Run
from pipelines.storage.workspace import Workspace
from pipelines.training.families.calibrated import BLEND
from pipelines.training.family import Lesson
from pipelines.training.parts import PARTS, Fold, Inputs, Member


class Convolutions(Member):
    def fit(self, fold: Fold) -> None:
        model = ConvolutionClassifier(n_checkpoints=12, random_state=self.seed)
        model.fit(fold.inputs.series[fold.is_trained_on], fold.labels[fold.is_trained_on])
        self.state = model.state_dict()

    def log_odds(self, inputs: Inputs) -> np.ndarray:
        model = ConvolutionClassifier().load_state_dict(self.state)
        return logit(model.predict_proba_path(inputs.series)[:, :, 1].clip(1e-9, 1 - 1e-9))


def main(folder: Path, root: Path, hours: int) -> None:
    workspace, source = Workspace.open(root), str(folder.resolve() / "set-a.tar.gz")
    flags = {"source": source, "task": "mortality", "protocol": "clinical", "hours": hours}
    assert run_studies(workspace, "a", flags | {"repeats": 1}, Orders(train=False))
    run = Run(workspace, "a")
    series = run.values.load("imputed_series", Series)
    training, validation = (series.split(0, name) for name in ("train", "validation"))
    [arguments] = BLEND.sweep(run.study.training, hours)
    PARTS["convolutions"], lent = Convolutions, {}
    print("AUROC at the last hour, log loss over all hours, and the parts")
    for parts in ["convolutions"], arguments["parts"], [*arguments["parts"], "convolutions"]:
        model = BLEND.model(arguments | {"parts": parts, "random_state": 0}, series.preparations[0])
        model.fit(Lesson(training, validation, lent), unwatched)
        lent |= model.state_dict()
        risks, labels = model.out_of_fold.reshape(-1, hours), training.labels
        loss = log_loss(labels.repeat(hours), risks.ravel())
        print(f"{roc_auc_score(labels, risks[:, -1]):.4f} {loss:.4f}", *parts)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch), int(sys.argv[2]) if sys.argv[2:] else 48)
