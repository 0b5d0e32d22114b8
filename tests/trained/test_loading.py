"""An export that a release wrote loads as its run does."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from bakeoff.handoff.confirmed import load_confirmed
from bakeoff.handoff.predict import score_new_rows


def test_a_released_export_predicts_as_its_run_does(tmp_path):
    scored = []
    for name in ("variant", "export"):
        shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / f"{name}_format_1.zip", tmp_path / name)
        frame = score_new_rows(load_confirmed(tmp_path / name), str(tmp_path / "variant" / "data.parquet"), {}).frame
        scored.append(frame[["prediction", "probability"]])
    pd.testing.assert_frame_equal(*scored)


def test_a_released_export_finds_the_keys_that_lost_their_zeros(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / "export_keys_format_1.zip", tmp_path)
    scored = score_new_rows(load_confirmed(tmp_path), pd.DataFrame({"shop": ["7", "12", "007", "012"]}), {})
    assert list(scored.frame["prediction"]) == pytest.approx([9.93393889348308, 4.861177646423404] * 2)
