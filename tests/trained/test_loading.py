"""An export that a release wrote loads as its run does."""

import shutil
from pathlib import Path

import pandas as pd

from bakeoff.handoff.predict import confirmed_in, score_new_rows


def test_a_released_export_predicts_as_its_run_does(tmp_path):
    scored = []
    for name in ("variant", "export"):
        shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / f"{name}_format_1.zip", tmp_path / name)
        frame = score_new_rows(confirmed_in(tmp_path / name), str(tmp_path / "variant" / "data.parquet"), {}).frame
        scored.append(frame[["prediction", "probability"]])
    pd.testing.assert_frame_equal(*scored)
