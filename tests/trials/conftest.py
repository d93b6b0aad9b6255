import pandas as pd
import pytest
from hospital import earlyward
from live_ward import MODEL, LiveWard
from onsets import onset_tables


@pytest.fixture
def begin(tmp_path):
    """Start a trial of the stored alarm, on a ward whose export the test moves through time."""

    def started(tables=None, *flags, name="shadow", model=MODEL):
        ward = LiveWard(tables or onset_tables(6, seed=2, prevalence=0.7), tmp_path, name)
        ward.export(pd.Timestamp.max)
        flags = "--model", model, "--source", ward.folder, "--workspace", ward.root, *flags
        result = earlyward("trial", "start", name, *flags)
        assert result.exit_code == 0, result.output
        return ward

    return started
