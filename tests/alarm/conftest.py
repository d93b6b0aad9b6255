import pytest
from onsets import ALARM, BRIEF, onset_tables

from pipelines.api import run

WINDOW = {"task": "shock", "protocol": "clinical", "hours": 6}
BRIEF_WINDOW = BRIEF | {"epochs": 1, "lambdas": [0.02], "lstm_fh_hours": 2, "calchas_stays": 20}


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("studies") / "workspace"


@pytest.fixture(scope="session")
def alarm(home):
    """Its data are frames, as a notebook would give them."""
    training = BRIEF | {"lstm": True, "deploy": "blend"}  # Its state is the hardest to carry on.
    return run("alarm", onset_tables(700), workspace=home, repeats=2, training=training, **ALARM)


@pytest.fixture(scope="session")
def window(home):
    training = BRIEF_WINDOW | {"models": ["sklearn.naive_bayes:GaussianNB"]}
    return run("window", onset_tables(700), workspace=home, repeats=2, training=training, **WINDOW)


@pytest.fixture(params=["alarm", "window"])
def study(request):
    return request.param, request.getfixturevalue(request.param)
