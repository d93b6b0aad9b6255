"""The clinical protocol on real stays: trained on set a of Challenge 2012, and judged on set b."""

import runpy

import pytest

from pipelines.runtime.files import bundled

pytestmark = pytest.mark.slow


def test_a_default_model_is_accurate_and_calibrated_on_set_b(open_data, tmp_path):
    measure = runpy.run_path(str(bundled("benchmarks/challenge.py")))["measure"]
    figures = measure(open_data / "physionet-2012", tmp_path, hours=10)
    assert figures["stays"] == 4000
    assert figures["AUROC at hour 10"] >= 0.8
    assert 0.85 <= figures["calibration slope at hour 10"] <= 1.15
    assert figures["saving"] > 0
