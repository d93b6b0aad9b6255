"""What random convolutions would add to the clinical blend, out of fold on Challenge 2012's set a.

python benchmarks/blend.py FOLDER [HOURS]
"""

import sys
import tempfile
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import logit
from sklearn.metrics import log_loss, roc_auc_score

from earliest_model import ConvolutionClassifier
from pipelines.console.studies import Orders, run_studies
from pipelines.features.dataset import Dataset
from pipelines.features.feature_set import Inputs
from pipelines.models.family import families_of
from pipelines.models.learner import Examples, Learner
from pipelines.models.model import State, TrainingData
from pipelines.runtime.progress import unwatched
from pipelines.storage.workspace import Workspace
from pipelines.studies.run import Run


class Convolutions(Learner):
    @classmethod
    def fit(cls, examples: Examples) -> Self:
        model = ConvolutionClassifier(n_checkpoints=12, random_state=examples.seed)
        series, labels = examples.inputs.imputed.dense(), examples.split.labels
        return cls(model.fit(series[examples.stays], labels[examples.stays]).state_dict())

    def log_odds(self, inputs: Inputs, memory: State) -> np.ndarray:
        model = ConvolutionClassifier().load_state_dict(self.state)
        return logit(inputs.imputed.map(model.predict_proba_path)[:, 1].clip(1e-9, 1 - 1e-9))


def main(folder: Path, root: Path, hours: int) -> None:
    workspace, source = Workspace.open(root), str(folder.resolve() / "set-a.tar.gz")
    flags = {"source": source, "task": "mortality", "protocol": "clinical", "hours": hours}
    assert run_studies(workspace, "a", flags | {"repeats": 1}, Orders(train=False))
    run = Run(workspace, "a")
    dataset = run.values.load("imputed_series", Dataset)
    training, validation = (dataset.split(0, name) for name in ("train", "validation"))
    blend, added = families_of(run.study)["blend"], {"convolutions": Convolutions}
    [arguments], pretrained = blend.sweep(run.study.training, hours), {}
    print("AUROC at the last hour, log loss over all hours, and the learners")
    for learners in added, blend.learners, {**blend.learners, **added}:
        model = blend.model(arguments | {"random_state": 0}, dataset.preparations[0], learners)
        model.fit(TrainingData(training, validation, pretrained), unwatched)
        pretrained |= model.state_dict()
        risks, labels = model.out_of_fold.reshape(-1, hours), training.labels
        loss = log_loss(labels.repeat(hours), risks.ravel())
        print(f"{roc_auc_score(labels, risks[:, -1]):.4f} {loss:.4f}", *learners)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch), int(sys.argv[2]) if sys.argv[2:] else 48)
