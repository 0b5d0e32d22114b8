"""
What a folder of an earlier release needs before today's code can read it.

Nothing else in bakeoff knows of old folders. A migration changes what is read and never what is stored, and is tested
on the folders in tests/fixtures. A field that is merely new needs a default, and no migration.
"""

import io
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from bakeoff.hashing import digest
from bakeoff.models.builtin.catalogue import RECIPES
from bakeoff.models.candidate import Candidate
from bakeoff.models.custom.building import recoded_class_weights
from bakeoff.models.custom.origin import sample_of
from bakeoff.models.steps import AtLeastZero, Calibration, as_records
from bakeoff.models.variant import Variant
from bakeoff.runs.outcome import FitFacts
from bakeoff.runs.results import RunResult, read_result
from bakeoff.runs.wording import with_disagreement

# Release 0.1 stored a final fit as a pair: an object made of these classes, and the estimator.
CLASSES_OF_0_1 = {("bakeoff.models.preparation", "Prepared"), ("bakeoff.splits.design", "Design")}


def stored_result(record: Mapping[str, Any]) -> RunResult:
    """Read the JSON of a run's result. Earlier releases lack why a model was set aside, or a holdout warning."""
    if parity := record.get("parity"):
        # Releases up to 0.2 kept the verdict only as a whole sentence.
        record = {**record, "parity": {"finding": parity["summary"].partition(": ")[2], **parity}}
    decision = record["decision"]
    clauses = decision["set_aside"]
    causes = {name: "fading" if clause.startswith("fades") else "constraint" for name, clause in clauses.items()}
    result = read_result({**record, "decision": {"set_aside_for": causes, **decision}})
    assert isinstance(result, RunResult)
    return result if result.decision.holdout_warning else with_disagreement(result)


def stored_plan(written: Mapping[str, Any]) -> Mapping[str, Any]:
    """Read a plan.toml as it was meant. Up to release 0.2 the audits only warned, and a group was a feature if kept."""
    if "guessed" not in written or "as_is" in written:
        return written
    unused = [name for name in written.get("group", ()) if "time" in written and name not in written.get("keep", ())]
    return {**written, "as_is": True} | ({"drop": [*written.get("drop", ()), *unused]} if unused else {})


def stored_facts(facts: Mapping[str, Any]) -> FitFacts:
    """Read the JSON of a finished job. Release 0.1 timed the fit, but not the whole job."""
    return FitFacts.from_json({"job_seconds": facts.get("fit_seconds"), "steps": _calibration_in(facts), **facts})


def stored_steps(records: Sequence[Mapping[str, Any]], variant: Variant) -> Sequence[Mapping[str, Any]]:
    """Give the records of a fit's steps. Release 0.2 kept none of a log target, which only its plan tells of."""
    return records or as_records(variant.steps)


def stored_final_fit(pickled: bytes, variant: Variant) -> Any:
    """Unpickle a final fit as the plain parts that `Candidate.restore` takes."""
    plain = _FinalFitUnpickler(io.BytesIO(pickled)).load()
    if isinstance(plain, tuple):
        prepared, estimator = plain
        classes = np.unique(prepared.y) if prepared.class_count else np.empty(0, dtype=int)
        plain = vars(prepared) | {"estimator": estimator, "classes": classes}
    return {"steps": stored_steps(_calibration_in(plain), variant), **plain}


def _calibration_in(stored: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Release 0.2 kept a calibration under a key of its own."""
    return as_records([Calibration(**stored["calibration"])] if stored.get("calibration") else [])


def as_judged(candidate: Candidate, result: RunResult) -> Candidate:
    """
    Up to release 0.2 a booster kept its first depth, any lead won a search, a blend's weights had no penalty, and a
    prediction could be negative for any target.
    """
    if not result.environment.versions.get("bakeoff", "").startswith(("0.1.", "0.2.")):
        return candidate
    is_ours = candidate.source in RECIPES and candidate.fingerprint
    candidate = replace(candidate, steps=tuple(step for step in candidate.steps if step != AtLeastZero()))
    return replace(candidate, doubts_luck=False, fingerprint=digest(is_ours) if is_ours else candidate.fingerprint)


def former_final_fit_key(decision: str, identity: str) -> str:
    """Give the key under which a confirmation of release 0.1, if it was interrupted, left a model's final fit."""
    return digest("final fit", decision, identity)


def may_have_misread_class_weights(candidate: Candidate, class_names: Sequence[str]) -> bool:
    """Tell whether a user's model weights classes by label. An earlier release may have read those labels as codes."""
    return bool(recoded_class_weights(sample_of(candidate), class_names, range(len(class_names))))


class _FinalFitUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return SimpleNamespace if (module, name) in CLASSES_OF_0_1 else super().find_class(module, name)
