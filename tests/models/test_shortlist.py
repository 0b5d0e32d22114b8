import subprocess
import sys

import pytest

from bakeoff.errors import InputError
from bakeoff.models.shortlist import shortlist
from bakeoff.options import Options


def listed(task="binary", weighted=False, **options):
    candidates, notes = shortlist(Options(**options), None, task, weighted=weighted, class_names=("no", "yes"))
    return {candidate.name: candidate for candidate in candidates}, notes


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, "logreg gam lightgbm rf kernel lightgbm_derived blend dummy"),
        ({"incumbent": "hgb"}, "logreg gam lightgbm rf kernel lightgbm_derived blend hgb dummy"),
        ({"models": "mix=blend,rf,logreg"}, "mix rf logreg dummy"),
        ({"task": "regression", "explainable": True}, "ridge gam lightgbm rf ebm dummy"),
        ({"models": "dummy,rf,second=rf", "incumbent": "logreg"}, "rf second logreg dummy"),
        ({"models": "rf", "incumbent": "old=sklearn.svm:SVC"}, "rf old dummy"),
        ({"models": "sklearn.decomposition:PCA", "task": "reconstruction"}, "PCA"),
    ],
)
def test_who_is_on_the_list(options, names):
    assert list(listed(**options)[0]) == names.split()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "lightgmb"}, "Did you mean 'lightgbm'"),
        ({"models": "mine=my.py"}, "file.py:Name"),
        ({"models": "rf,blnd"}, "Did you mean 'blend'"),
        ({"task": "density", "models": "blend"}, "blend needs a target"),
        ({"variant": "blend.calibrate=true"}, "a blend, which has no variants"),
        ({"param": "blend.steps=5"}, "A blend has none"),
        ({"incumbent": "blend"}, "cannot be the incumbent"),
        ({"models": "rf,rf"}, "Two models are named 'rf'"),
        ({"models": "dummy"}, "no model to compare"),
        ({"models": "dummy=rf"}, "no-skill row"),
        ({"models": "ridge"}, "--models logreg"),
        ({"task": "clustering"}, "--models"),
        ({"task": "density", "models": "rf"}, "needs a target"),
        ({"incumbent": "logregg"}, "Did you mean 'logreg'"),
        ({"param": "xgboost.max_depth=3"}, "not in this run"),
        ({"param": "lightgbm.num_leafs=3"}, "Did you mean 'num_leaves'"),
        ({"param": "rf.class_weight=even"}, "Write balanced"),
        ({"param": "rf.class_weight={yse=3}"}, "Did you mean 'yes'"),
        ({"param": "rf.class_weight=balanced", "task": "regression"}, "no setting"),
    ],
)
def test_refusals_come_before_any_fit(options, message):
    with pytest.raises(InputError, match=message):
        listed(**options)


def test_a_fixed_setting_leaves_the_space_and_changes_the_fingerprint():
    models = listed(models="logreg,same=logreg,v1.2=logreg", param="v1.2.C=0.1")[0]
    assert (models["v1.2"].fixed, list(models["v1.2"].space)) == ({"C": 0.1}, ["l1_ratio"])
    assert models["logreg"].fingerprint == models["same"].fingerprint != models["v1.2"].fingerprint


def test_a_model_that_cannot_take_weights_is_named():
    [note] = listed(models="rf,near=sklearn.neighbors:KNeighborsClassifier", weighted=True)[1]
    assert note.level == "warning" and "'near'" in note.message and "'rf'" not in note.message


def test_a_missing_library_is_refused_with_its_own_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "interpret", None)
    with pytest.raises(InputError, match=r"pip install interpret-core$"):
        listed(explainable=True)


def test_hgb_stands_in_when_lightgbm_cannot_load(tmp_path, monkeypatch):
    (tmp_path / "lightgbm" / "lib").mkdir(parents=True)
    (tmp_path / "lightgbm" / "__init__.py").touch()
    (tmp_path / "lightgbm" / "lib" / "lib_lightgbm.so").write_text("not a library")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    models, [note] = listed()
    assert list(models) == ["logreg", "gam", "hgb", "rf", "kernel", "blend", "dummy"]
    assert "libomp" in note.message
    with pytest.raises(InputError, match="OpenMP"):
        listed(models="lightgbm")


def test_listing_the_builtins_imports_none_of_their_libraries():
    code = """
import sys
from bakeoff.models.shortlist import shortlist
from bakeoff.options import Options
shortlist(Options(models="logreg,ebm,rf,lightgbm,xgboost,catboost,hgb,mlp"), None, "binary", weighted=False)
print({"sklearn", "scipy.stats", "lightgbm", "xgboost", "catboost", "interpret"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "set()"


@pytest.mark.parametrize(
    ("options", "on_trial"),
    [
        ({}, ["kernel", "lightgbm_derived"]),
        ({"models": "logreg,gam,lightgbm,rf,kernel,lightgbm_derived,blend,hgb"}, ["kernel", "lightgbm_derived"]),
        ({"param": {"kernel.power": 1}}, ["lightgbm_derived"]),
        ({"question": "lightgbm_derived vs lightgbm"}, ["kernel"]),
        ({"models": "logreg,kernel,blend"}, []),
    ],
)
def test_only_the_default_lists_costlier_models_may_leave_early(options, on_trial):
    assert [name for name, model in listed(**options)[0].items() if model.is_on_trial] == on_trial
