import pytest

from bakeoff.errors import nearest


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("--trails", "--trials"),
        ("yse", "yes"),
        ("golf", "gold"),
        ("num_leafs", "num_leaves"),
        ("roc_acu", "roc_auc"),
        ("churn", "Churned"),
        ("unitprice", "unit price"),
        ("customer", "customer_id"),
        ("precision@recal=0.8", "precision@recall=0.8"),
    ],
)
def test_a_slip_gets_the_name_that_was_meant(typed, meant):
    assert nearest(typed, ["other", meant]) == f"Did you mean {meant!r}?"


@pytest.mark.parametrize(
    ("typed", "other"),
    [
        ("income", "outcome"),
        ("region", "reason"),
        ("max_depth", "max_bin"),
        ("customer_age", "customer_id"),
        ("--max-rows", "--max-size"),
        ("--cores", "--models"),
        ("sales.csv", "stores.csv"),
        ("adaboost", "catalogue"),
    ],
)
def test_an_unrelated_name_is_only_listed(typed, other):
    assert nearest(typed, [other]) == f"Choose from {other!r}."
