"""The script that one would write instead: cross_validate at the defaults, then around a RandomizedSearchCV."""

from common import job, pipeline, save
from scipy import stats
from sklearn.model_selection import RandomizedSearchCV, StratifiedKFold, cross_validate

SPACES = {
    "logreg": {"model__C": stats.loguniform(0.001, 100)},
    "lightgbm": {
        "model__n_estimators": stats.randint(50, 400),
        "model__learning_rate": stats.loguniform(0.02, 0.3),
        "model__num_leaves": stats.randint(4, 64),
        "model__min_child_samples": stats.randint(5, 60),
        "model__colsample_bytree": stats.uniform(0.5, 0.5),
        "model__reg_lambda": stats.loguniform(0.001, 10),
    },
}

given, X, y, folds = job()
rows = []
for name in given.models:
    rounds = [pipeline(name)]
    if given.trials:
        inner = StratifiedKFold(3, shuffle=True, random_state=0)
        budget = {"n_iter": given.trials, "cv": inner, "scoring": "average_precision", "random_state": 0}
        rounds.append(RandomizedSearchCV(pipeline(name), SPACES[name], **budget))
    for number, estimator in enumerate(rounds, 1):
        metrics = ["average_precision", "roc_auc", "neg_log_loss"]
        found = cross_validate(estimator, X, y, cv=folds, scoring=metrics, n_jobs=given.n_jobs)
        rows += [(number, name, score) for score in found["test_average_precision"]]
save(rows, given.out)
