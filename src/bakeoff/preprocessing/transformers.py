"""Unfitted transformers. Each part is a library's or carries its own source, so a pickled model needs no bakeoff."""

from collections.abc import Callable
from operator import attrgetter, itemgetter, methodcaller
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.model_selection import GroupKFold, KFold
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    QuantileTransformer,
    RobustScaler,
    SplineTransformer,
    StandardScaler,
    TargetEncoder,
)

from bakeoff.data.dataset import Dataset
from bakeoff.preprocessing.derived import DerivedColumns
from bakeoff.preprocessing.level_counts import LevelCounts
from bakeoff.preprocessing.treatments import CLIP_WIDTHS, MIDDLE, TEXT_COLUMNS, WORD, ColumnTreatments, Preparation

DATE_PARTS = ("dt.year", "dt.month", "dt.day", "dt.day_of_week", "dt.hour")
MOST_WORDS = 5_000
FEWEST_ROWS_IN_A_LEVEL = 5
ENCODING_FOLDS = 5
SEASONS = ("dt.month", "dt.day_of_week", "dt.hour")
MOST_SPARSE_WORDS = 20_000
# A long tail that the target follows is clipped only this many times its training range beyond that range.
TAIL_RANGES = 4
RANKS = 100
# One penalty serves all the columns, so these set how freely a line and a curve move beside a category's level.
SPLINE_WEIGHTS = {"numbers": 0.3, "tailed": 0.3, "curves": 0.4}

# The name, the steps and the columns of one part of a ColumnTransformer.
Part = tuple[str, list[Any], Any]


def build_transformer(preparation: Preparation, treatments: ColumnTreatments, training: Dataset, seed: int) -> Any:
    if preparation.is_raw:
        return _raw_transformer(treatments, training)
    encoded: list[Part] = []
    if treatments.target_encoded:
        encoded.append(
            (
                "target_encoded",
                [*_level_steps(treatments), _target_encoder(training, seed)],
                list(treatments.target_encoded),
            )
        )
    # Where groups are kept apart, a new group's levels may all be new, and their counts would mislead.
    if preparation.counts_levels and training.design.groups is None:
        encoded.append(("counts", [*_level_steps(treatments), LevelCounts()], list(treatments.target_encoded)))
    pooling = {"max_categories": treatments.most_levels, "min_frequency": FEWEST_ROWS_IN_A_LEVEL}
    encoder = _code_encoder if preparation.gives_codes else _one_hot_encoder
    levels = [
        ("categories", [*_level_steps(treatments), encoder()], list(treatments.categories)),
        ("pooled", [*_level_steps(treatments), encoder(**pooling)], list(treatments.pooled)),
    ]
    if preparation.is_for_linear:
        parts = [*_linear_numbers(treatments, seed), *levels, *_linear_derived(treatments)]
        for index, name in enumerate(treatments.texts):
            words = _text_steps(seed) if preparation.reduces_words else _tf_idf(MOST_SPARSE_WORDS)
            parts.append((f"text_{index}", words, name))
        parts += _finished(encoded, preparation)
    else:
        numbers: list[Part] = [("numbers", [_step(np.asarray, dtype=float)], list(treatments.numbers))]
        derived = [*_derived(treatments, seed), *encoded]
        if not preparation.gives_codes:
            numbers, derived = _finished(numbers, preparation), _finished(derived, preparation)
        parts = [*levels, *numbers, *derived] if preparation.gives_codes else [*numbers, *levels, *derived]
    if preparation.derives:
        parts.append(_from_pairs(preparation, treatments, training, seed))
    used = [(name, make_pipeline(*steps), columns) for name, steps, columns in parts if columns != []]
    # With nothing in any column, a model can still learn the base rate from a column of zeros.
    nothing = ("nothing", _step(np.zeros_like, dtype=float), [training.features.columns[0]])
    transformer = ColumnTransformer(
        used or [nothing],
        sparse_threshold=1 if preparation.is_for_linear and treatments.texts and not preparation.reduces_words else 0,
        transformer_weights=dict(SPLINE_WEIGHTS) if treatments.curved else None,
    )
    if not preparation.integer_codes:
        return transformer
    codes = range(treatments.code_columns(preparation))
    return make_pipeline(
        transformer,
        _step(pd.DataFrame),
        _step(methodcaller("fillna", dict.fromkeys(codes, -1))),
        _step(methodcaller("astype", dict.fromkeys(codes, "int32"))),
    )


def forget_encoding_folds(transformer: Any) -> None:
    """Remove the target encoders' lists of rows, which would otherwise count towards the model's size."""
    columns = transformer if isinstance(transformer, ColumnTransformer) else transformer[0]
    for name, steps, _ in (*columns.transformers, *columns.transformers_):
        if name == "target_encoded":
            steps["targetencoder"].cv = ENCODING_FOLDS
        elif name == "derived":
            steps[0].groups = steps[0].times = None


def _raw_transformer(treatments: ColumnTreatments, training: Dataset) -> Any:
    """Give the columns as read_csv would, since a categorical would carry the levels of other rows."""
    frame = training.features
    wanted = {name: "str" if training.kinds[name] == "category" else str(frame[name].dtype) for name in frame}
    spell = [_step(methodcaller("convert_dtypes"))] if treatments.numeric_levels else []
    return make_pipeline(_step(itemgetter(list(frame))), *spell, _step(methodcaller("astype", wanted)))


def _step(function: Callable[..., Any], **keywords: Any) -> FunctionTransformer:
    return FunctionTransformer(function, kw_args=keywords or None)


def _derived(treatments: ColumnTreatments, seed: int) -> list[Part]:
    return [
        *((f"date_{index}", _date_steps(), name) for index, name in enumerate(treatments.dates)),
        *((f"words_{index}", _word_steps(), name) for index, name in enumerate(treatments.word_lists)),
        *((f"text_{index}", _text_steps(seed), name) for index, name in enumerate(treatments.texts)),
    ]


def _from_pairs(preparation: Preparation, treatments: ColumnTreatments, training: Dataset, seed: int) -> Part:
    design = training.design
    deriving = DerivedColumns(design.class_names, design.groups, design.times, seed)
    # A ratio has long tails.
    finish = [] if preparation.gives_codes else [SimpleImputer(strategy="median"), *_clipped()]
    columns = [*treatments.numbers, *treatments.categories, *treatments.pooled, *treatments.target_encoded]
    return "derived", [deriving, *finish], [name for name in columns if name not in training.monotone]


def _linear_numbers(treatments: ColumnTreatments, seed: int) -> list[Part]:
    def filled() -> list[Any]:
        return [_step(np.asarray, dtype=float), SimpleImputer(strategy="median")]

    # Summing the basis turns a penalty on its weights into one on the differences between neighbours, which smooths.
    splines = [
        QuantileTransformer(n_quantiles=RANKS, random_state=seed),
        SplineTransformer(n_knots=treatments.knots),
        _step(np.cumsum, axis=1),
        StandardScaler(with_std=False),
    ]
    blanks = [_step(np.asarray, dtype=float), MissingIndicator(features="all"), _step(np.asarray, dtype=float)]
    ordinary = [name for name in treatments.numbers if name not in (*treatments.flags, *treatments.tailed)]
    far_clipped = [MinMaxScaler(), _step(np.clip, a_min=-TAIL_RANGES, a_max=1 + TAIL_RANGES), StandardScaler()]
    return [
        ("numbers", [*filled(), *_clipped()], ordinary),
        ("tailed", [*filled(), *far_clipped], list(treatments.tailed)),
        ("flags", [*filled(), MinMaxScaler(clip=True)], list(treatments.flags)),
        ("blanks", blanks, list(treatments.with_blanks)),
        ("curves", [*filled(), *splines], list(treatments.curved)),
    ]


def _linear_derived(treatments: ColumnTreatments) -> list[Part]:
    """Give a date a trend and seasons. As numbers, its year, month and day would all jump at New Year."""
    parts: list[Part] = []
    for index, name in enumerate(treatments.dates):
        trend = [_as_date(), *_elapsed_days(), SimpleImputer(strategy="median"), *_clipped()]
        seasons = [_as_date(), _step(attrgetter(*SEASONS)), _step(np.column_stack), _step(np.asarray, dtype=float)]
        parts += [(f"trend_{index}", trend, name), (f"seasons_{index}", [*seasons, _one_hot_encoder()], name)]
    return parts + [(f"words_{index}", _word_steps(), name) for index, name in enumerate(treatments.word_lists)]


def _clipped() -> list[Any]:
    # The first scaler gives a unit to a column that is nearly constant, whose middle has no width.
    middle = RobustScaler(quantile_range=MIDDLE)
    return [StandardScaler(), middle, _step(np.clip, a_min=-CLIP_WIDTHS, a_max=CLIP_WIDTHS), StandardScaler()]


def _finished(parts: list[Part], preparation: Preparation) -> list[Part]:
    def finish() -> list[Any]:
        return [SimpleImputer(strategy="median"), *([StandardScaler()] if preparation.scales_numbers else [])]

    return [(name, [*steps, *finish()], columns) for name, steps, columns in parts]


def _level_steps(treatments: ColumnTreatments) -> list[Any]:
    # Whoever serves the model may have read levels such as 3 as numbers, and as 3.0 if there are blanks.
    spell = [_step(methodcaller("convert_dtypes")), _step(methodcaller("astype", "str"))]
    return [*(spell if treatments.numeric_levels else []), _step(np.asarray, dtype=object)]


def _one_hot_encoder(**pooling: int) -> OneHotEncoder:
    unseen = "infrequent_if_exist" if pooling else "ignore"
    return OneHotEncoder(handle_unknown=unseen, sparse_output=False, **pooling)


def _code_encoder(**pooling: int) -> OrdinalEncoder:
    return OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan, **pooling)


def _target_encoder(training: Dataset, seed: int) -> TargetEncoder:
    groups = training.design.groups
    if groups is None:
        folds = KFold(ENCODING_FOLDS, shuffle=True, random_state=seed)
    else:
        splitter = GroupKFold(min(ENCODING_FOLDS, len(np.unique(groups))), shuffle=True, random_state=seed)
        folds = list(splitter.split(groups, groups=groups))
    return TargetEncoder(target_type="continuous" if training.task == "regression" else "auto", cv=folds)


def _as_date() -> FunctionTransformer:
    return _step(pd.to_datetime, utc=True, format="ISO8601")


def _elapsed_days() -> list[Any]:
    return [
        _step(methodcaller("sub", pd.Timestamp("1970-01-01", tz="UTC"))),
        _step(methodcaller("div", pd.Timedelta(days=1))),
        _step(methodcaller("to_frame")),
    ]


def _date_steps() -> list[Any]:
    parts = make_pipeline(_step(attrgetter(*DATE_PARTS)), _step(np.column_stack))
    return [_as_date(), make_union(make_pipeline(*_elapsed_days()), parts)]


def _tf_idf(most_words: int = MOST_WORDS) -> list[Any]:
    words = TfidfVectorizer(token_pattern=WORD, max_features=most_words, sublinear_tf=True)
    return [_step(methodcaller("astype", "str")), _step(methodcaller("fillna", "")), words]


def _word_steps() -> list[Any]:
    return [*_tf_idf(), _step(methodcaller("toarray"))]


def _text_steps(seed: int) -> list[Any]:
    return [*_tf_idf(), TruncatedSVD(TEXT_COLUMNS, random_state=seed)]
