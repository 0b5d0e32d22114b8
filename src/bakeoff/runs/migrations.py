"""
What a folder of an earlier release needs before today's code can read it.

Nothing else in bakeoff knows of old folders. A migration changes what is read and never what is stored, and is tested
on the folders in tests/fixtures. A field that is merely new needs a default, and no migration.
"""

import io
import pickle
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from bakeoff.hashing import digest
from bakeoff.models.candidate import Candidate
from bakeoff.models.custom.building import recoded_class_weights
from bakeoff.models.custom.origin import sample_of
from bakeoff.runs.disagreement import with_disagreement
from bakeoff.runs.results import RunResult, read_result

# Release 0.1 stored a final fit as a pair: an object made of these classes, and the estimator.
CLASSES_OF_0_1 = {("bakeoff.models.preparation", "Prepared"), ("bakeoff.splits.design", "Design")}


def stored_result(record: Mapping[str, Any]) -> RunResult:
    """Read the JSON of a run's result. Release 0.1 did not say why a model was set aside, or warn of the holdout."""
    decision = record["decision"]
    clauses = decision["set_aside"]
    causes = {name: "fading" if clause.startswith("fades") else "constraint" for name, clause in clauses.items()}
    result = read_result({**record, "decision": {"set_aside_for": causes, **decision}})
    assert isinstance(result, RunResult)
    return result if "holdout_warning" in decision else with_disagreement(result)


def stored_facts(facts: Mapping[str, Any]) -> dict[str, Any]:
    """Read the JSON of a finished job. Release 0.1 timed the fit, but not the whole job."""
    return {"job_seconds": facts.get("fit_seconds"), **facts}


def stored_final_fit(pickled: bytes) -> Any:
    """Unpickle a final fit as the plain parts that `Candidate.restore` takes."""
    plain = _FinalFitUnpickler(io.BytesIO(pickled)).load()
    if not isinstance(plain, tuple):
        return plain
    prepared, estimator = plain
    classes = np.unique(prepared.y) if prepared.class_count else np.empty(0, dtype=int)
    return vars(prepared) | {"estimator": estimator, "classes": classes}


def former_final_fit_key(decision: str, identity: str) -> str:
    """Give the key under which a confirmation of release 0.1, if it was interrupted, left a model's final fit."""
    return digest("final fit", decision, identity)


def may_have_misread_class_weights(candidate: Candidate, class_names: Sequence[str]) -> bool:
    """Tell whether a user's model weights classes by label. An earlier release may have read those labels as codes."""
    return bool(recoded_class_weights(sample_of(candidate), class_names, range(len(class_names))))


class _FinalFitUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return SimpleNamespace if (module, name) in CLASSES_OF_0_1 else super().find_class(module, name)
