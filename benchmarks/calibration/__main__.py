"""Measure bakeoff's error rates on simulated tables: python -m benchmarks.calibration [--jobs N]"""

import argparse
import sys
from itertools import chain
from pathlib import Path

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from benchmarks.calibration.ladders import forecasts
from benchmarks.calibration.plot import draw
from benchmarks.calibration.settings import LADDERS, SCENARIOS
from benchmarks.calibration.store import missing, simulate
from benchmarks.calibration.summary import every_setting, measure, overview, results

HERE = Path(__file__).parent


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calibration", description=__doc__)
    parser.add_argument("--jobs", type=int, default=1, help="processes to run at once")
    parser.add_argument("--replicates", type=Path, default=HERE / "replicates", help="where replicates are kept")
    parser.add_argument("--table", type=Path, default=HERE / "results.md", help="where the results go")
    parser.add_argument("--plot", type=Path, default=HERE.parents[1] / "docs" / "error-rates.png", help="and the plot")
    parser.add_argument("--summary-only", action="store_true", help="judge the replicates so far, and simulate none")
    parser.add_argument("--only", default="", help="simulate only the scenarios whose names hold this text")
    given = parser.parse_args()

    given.replicates.mkdir(parents=True, exist_ok=True)
    scenarios = [one for one in chain(SCENARIOS, *LADDERS) if given.only in one.name]
    jobs = [] if given.summary_only else missing(given.replicates, scenarios)
    with threadpool_limits(1), parallel_config("loky", n_jobs=given.jobs, inner_max_num_threads=1):
        finished = Parallel(return_as="generator_unordered")(delayed(simulate)(given.replicates, *job) for job in jobs)
        for count, _ in enumerate(finished, 1):
            print(f"\r{count} of {len(jobs)} batches", end="\n" if count == len(jobs) else "", file=sys.stderr)
        found = list(filter(None, Parallel()(delayed(measure)(given.replicates, *one) for one in every_setting())))
    checked = [one for ladder in LADDERS for one in forecasts(given.replicates, ladder)]
    if not found:
        parser.error(f"there are no replicates in {given.replicates}")
    given.table.write_text(results(found, checked), encoding="utf-8")
    draw(found, given.plot)
    print(overview(found))


if __name__ == "__main__":
    main()
