"""Round 1 with skore: a cross-validation report for each model, and their comparison."""

import numpy as np
import skore
from common import job, pipeline, save
from sklearn.metrics import average_precision_score
from sklearn.model_selection import check_cv

given, X, y, folds = job()
reports = {
    name: skore.CrossValidationReport(pipeline(name), X, y, splitter=check_cv(folds), pos_label=1, n_jobs=given.n_jobs)
    for name in given.models
}
print(skore.ComparisonReport(reports).metrics.summarize().frame())
rows = []
for name, report in reports.items():
    predictions = report.get_predictions(data_source="test", response_method="predict_proba")
    for (_, test), probability in zip(folds, predictions, strict=True):
        positive = np.reshape(probability, (len(test), -1))[:, -1]
        rows.append((1, name, average_precision_score(y.iloc[test], positive)))
save(rows, given.out)
