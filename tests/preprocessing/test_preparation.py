import io
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bakeoff.preprocessing.preparation import preparation_notes, prepare
from bakeoff.preprocessing.treatments import PREPARATIONS, choose_treatments
from tests.models.tables import TEST, TRAIN, awkward, dataset_of

ARRAYS = ["numeric", "unscaled", "codes", "code_frame"]


def random_table(seed, rows=60):
    rng = np.random.default_rng(seed)
    columns = {}
    for index in range(rng.integers(1, 6)):
        if rng.random() < 0.5:
            column = pd.Series(rng.normal(size=rows).round(1) * rng.choice([0, 1, 1e6]) + rng.choice([0, 0.1]))
        else:
            column = pd.Series(rng.choice(["b", "A", "10", "2", "é", "nan", *"cdefghijk"][: rng.integers(1, 15)], rows))
        columns[f"c{index}"] = column.mask(rng.random(rows) < rng.choice([0, 0.3]))
    return pd.DataFrame(columns), np.arange(rows) % 2


@given(st.integers(0, 10_000))
@settings(max_examples=30, derandomize=True, deadline=None, database=None)
def test_numeric_equals_the_hand_written_pipeline(seed):
    frame, y = random_table(seed)
    numbers = frame.select_dtypes("number").columns.tolist()
    plain = ColumnTransformer(
        [
            ("numbers", make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
            ("levels", OneHotEncoder(handle_unknown="ignore", sparse_output=False), frame.columns.drop(numbers)),
        ]
    ).fit(frame[:25])
    dataset = dataset_of(frame, y)
    prepared = prepare(PREPARATIONS["numeric"], dataset, np.arange(25), 0)
    np.testing.assert_allclose(prepared.X, plain.transform(frame[:25]), atol=1e-9)
    np.testing.assert_allclose(prepared.transform(dataset.features), plain.transform(frame), atol=1e-9)


def rich_table(rows=1_200, **design):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=rows)
    words = [" ".join(f"w{word}" for word in rng.integers(60, size=5)) + (" refund" * label) for label in y]
    frame = pd.DataFrame(
        {
            "when": pd.Series(pd.Timestamp("2024-02-28 13:00") + pd.to_timedelta(np.arange(rows), "D")),
            "note": pd.Series(words),
            "shop": pd.Series([f"s{index % 150}" for index in range(rows)]),
            "person": pd.Series([f"p{index // 3}" for index in range(rows)]),
            "plan": pd.Series(rng.choice(["1", "2", "30"], rows)),
        }
    )
    frame = frame.mask((np.arange(rows) % 50 == 49)[:, None] & np.ones(5, bool))
    return dataset_of(frame, y, texts=["note"], **design)


@pytest.mark.parametrize("preparation", [*ARRAYS, "raw"])
def test_the_pickled_transformer_needs_no_bakeoff_and_takes_what_read_csv_gives(preparation):
    dataset = rich_table()
    prepared = prepare(PREPARATIONS[preparation], dataset, np.arange(1_000), 0)
    pickled = pickle.dumps(prepared.transformer)
    assert b"bakeoff" not in pickled
    new = dataset.features.iloc[1_000:]
    served = pd.read_csv(io.StringIO(new.iloc[:, ::-1].assign(extra=1).to_csv(index=False))).set_index(new.index)
    ours, theirs = prepared.transform(new), pickle.loads(pickled).transform(served)
    pd.testing.assert_frame_equal(pd.DataFrame(ours), pd.DataFrame(theirs))


@pytest.mark.parametrize("preparation", ARRAYS)
def test_nothing_is_learnt_from_other_rows(preparation):
    dataset = rich_table()
    rows = np.arange(1_000)
    alone = dataset.take(rows)
    alone = dataset_of(alone.features.astype({"shop": "str", "person": "str"}), alone.y, texts=["note"])
    np.testing.assert_array_equal(
        prepare(PREPARATIONS[preparation], dataset, rows, 1).X, prepare(PREPARATIONS[preparation], alone, rows, 1).X
    )


def test_a_date_becomes_elapsed_days_and_its_parts():
    dataset = dataset_of(rich_table().features[["when"]], rich_table().y)
    X = prepare(PREPARATIONS["codes"], dataset, np.arange(100), 0).X
    np.testing.assert_allclose(X[1], [19_782 + 13 / 24, 2024, 2, 29, 3, 13])
    assert np.isnan(X[49]).all()


def test_free_text_becomes_few_columns_that_keep_its_signal():
    from sklearn.linear_model import LogisticRegression

    dataset = dataset_of(rich_table().features[["note"]], rich_table().y, texts=["note"])
    prepared = prepare(PREPARATIONS["numeric"], dataset, np.arange(300), 0)
    assert prepared.X.shape == (300, 32)
    model = LogisticRegression().fit(prepared.X, prepared.y)
    assert model.score(prepared.transform(dataset.features[300:]), dataset.y[300:]) > 0.85


@pytest.mark.parametrize("preparation", ARRAYS)
@pytest.mark.parametrize(
    "texts",
    [
        [None] * 4,
        ["!", "?", "", "..."],
        ["a", "A", "a", None],
        ["x y " * 3 + str(n) for n in range(4)],
        [" ".join(f"w{n}{m}" for m in range(20)) for n in range(4)],
    ],
)
def test_text_with_few_words_or_rows_is_survived(preparation, texts):
    frame = pd.DataFrame({"note": pd.Series([*texts, "new words"], dtype="str")})
    dataset = dataset_of(frame, [0, 1, 0, 1, 0], texts=["note"])
    prepared = prepare(PREPARATIONS[preparation], dataset, np.arange(4), 0)
    X = np.asarray(prepared.transform(dataset.features))
    assert X.shape == (5, prepared.X.shape[1]) and X.size and np.isfinite(X).all()


def test_many_levels_are_pooled_or_encoded_with_a_note_that_names_the_column():
    layout = choose_treatments(PREPARATIONS["numeric"], rich_table())
    assert (layout.categories, layout.pooled, layout.target_encoded) == (("plan",), ("shop",), ("person",))
    notes = {note.code: note.message for note in preparation_notes(rich_table())}
    assert "'shop' has 147 levels" in notes["rare_levels"] and "'person'" in notes["target_encoded"]
    assert preparation_notes(awkward()) == []


def test_the_target_is_not_encoded_under_time_or_without_one():
    assert choose_treatments(PREPARATIONS["codes"], rich_table(times=np.arange(1_200.0))).pooled == ("person",)
    assert choose_treatments(PREPARATIONS["numeric"], replace(rich_table(), task="clustering")).pooled == (
        "shop",
        "person",
    )


def test_target_encoding_does_not_leak_inside_a_group():
    groups = np.arange(1_500) // 5
    y = np.random.default_rng(0).integers(2, size=300)[groups]
    frame = pd.DataFrame({"person": [f"p{group}" for group in groups]})

    def leak(**design):
        prepared = prepare(PREPARATIONS["numeric"], dataset_of(frame, y, **design), np.arange(1_500), 0)
        assert len(pickle.dumps(prepared.transformer)) < 20_000
        return np.corrcoef(prepared.X[:, 0], y)[0, 1]

    assert leak() > 0.9 and leak(groups=groups) < 0.1


def test_a_large_table_gets_fewer_indicators():
    rows = 400_000
    levels = pd.Categorical.from_codes(np.arange(rows) % 90, [f"l{level}" for level in range(90)])
    frame = pd.DataFrame({"wide": levels, "narrow": pd.Categorical.from_codes(np.arange(rows) % 2, ["a", "b"])})
    dataset = dataset_of(frame, np.arange(rows) % 2)
    assert choose_treatments(PREPARATIONS["numeric"], dataset).categories == ("narrow",)
    assert choose_treatments(PREPARATIONS["numeric"], dataset.take(np.arange(5_000))).categories == ("wide", "narrow")


def test_raw_is_a_plain_frame_indexed_by_table_position():
    dataset = awkward().take(np.arange(10, 220))
    X = prepare(PREPARATIONS["raw"], dataset, TRAIN, 0).X
    assert list(X) == list(dataset.features) and list(X.index) == list(range(10, 160))
    assert X["a b"].dtype == "str" and X["a b"].isna().any() and "unseen" not in set(X["a b"])


def test_unscaled_leaves_numbers_in_their_units():
    prepared = prepare(PREPARATIONS["unscaled"], awkward(), TRAIN, 0)
    np.testing.assert_array_equal(prepared.transform(awkward().features.iloc[TEST])[:, 1], awkward().features.a_b[TEST])
