"""Every option, declared once: the command's flags, the keys of plan.toml and the Python keywords."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from bakeoff.errors import InputError, nearest

Task = Literal["binary", "multiclass", "regression", "reconstruction", "clustering", "density"]
Period = Literal["day", "week", "month", "quarter", "year"]
Prepare = Literal["numeric", "unscaled", "raw"]
Within = Literal["se", "interval", "none"]
Test = Literal["corrected", "plain", "rowwise"]

CLASSIFICATION = ("binary", "multiclass")
UNSUPERVISED = ("reconstruction", "clustering", "density")
SIGN_OF = {"up": 1, "down": -1}
SECONDS_PER_UNIT = {"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3_600}
BYTES_PER_UNIT = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}

# The sets of commands that several options share. Most options go to every command that plans fits on a table.
BAKEOFF = ("run", "plan")
FITTING = (*BAKEOFF, "benchmark", "parity")
CHOOSING = (*BAKEOFF, "scores")
SCORING = (*FITTING, "check")
READING = (*SCORING, "predict", "refit", "scores")

PARITY_DEFAULTS = {"trials": 0, "holdout": 0}
BENCHMARK_DEFAULTS = {"holdout": 0}

# One entry of a list that is written with commas. Two kinds of metric have commas of their own.
LIST_ENTRY = re.compile(
    r"""
      \s* recall\[ (?: (?! ,\s*recall\[ ) . )* \] (?= \s* (?: , | $ ) )    # recall[Austin, TX], recall[(0, 10]]
    | [^,@]* @ [^,]* (?: , \s*\w+\s* = \s* [-+.\d] [^,:]* (?= , | $ ) )*   # cost@fp=1,fn=5
    | [^,]+
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def _as_text(value: Any) -> Any:
    if value is None or isinstance(value, Mapping | list | tuple | set):
        return value
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _as_texts(value: Any) -> Any:
    if value is None:
        return ()
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(map(_as_text, value if several else [value]))


Text = Annotated[str | None, BeforeValidator(_as_text)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]


@dataclass(frozen=True)
class Usage:
    """Where an option can be given, and how --help shows it."""

    group: str
    # What --help calls its value. A switch needs none, and an option with choices lists them.
    value: str | None = None
    commands: tuple[str, ...] = FITTING


def _option(usage: Usage, description: str, default: Any = None, **limits: Any) -> Any:
    field = Field(default, description=description, **limits)
    field.metadata.append(usage)
    return field


class Options(BaseModel):
    """What the user asked for. None means "guess it"; a Plan holds a copy with the guesses filled in."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    target: Text = _option(Usage("Data", "COL", SCORING), "The column to predict.")
    task: Task | None = _option(
        Usage("Data", commands=SCORING), "The kind of problem. By default it is guessed from the target."
    )
    positive: Text = _option(
        Usage("Data", "CLASS", SCORING), "The positive class. By default it is true, 1 or yes, or else the rarer class."
    )
    drop: Texts = _option(Usage("Data", "COL", (*SCORING, "scores")), "Leave this column out. Repeat for more.", ())
    keep: Texts = _option(Usage("Data", "COL"), "Use this column, and cancel what an audit guessed about it.", ())
    ignore: Texts = _option(
        Usage("Data", "CODE", BAKEOFF),
        "Let the audit with this code, such as duplicates, only warn. Repeat for more.",
        (),
    )
    as_is: bool = _option(
        Usage("Data", commands=BAKEOFF), "Let the audits only warn: they change nothing, and stop no run.", False
    )
    drop_class: Texts = _option(Usage("Data", "CLASS", SCORING), "Leave out the rows of this class.", ())
    categorical: Texts = _option(Usage("Data", "COL", SCORING), "Read this column as categories.", ())
    text: Texts = _option(Usage("Data", "COL"), "Read this column as free text.", ())
    missing: Texts = _option(
        Usage("Data", "CODE", (*SCORING, "predict", "refit")),
        "A code that means missing, such as -9999, or age=-1 for one column. Repeat for more.",
        (),
    )
    weight: Text = _option(
        Usage("Data", "COL", SCORING), "The column of row weights, used in fitting and in the metrics."
    )
    exposure: Text = _option(
        Usage("Data", "COL", BAKEOFF), "The time or volume that the target is a total over. Models predict a rate."
    )

    model_column: Texts = _option(
        Usage("Scores", "COL", ("scores",)), "The column that names each score's model. Repeat for more.", ()
    )
    fold_column: Text = _option(Usage("Scores", "COL", ("scores",)), "The column that names each score's fold.")
    repeat_column: Text = _option(Usage("Scores", "COL", ("scores",)), "The column that names each score's repeat.")
    value_column: Text = _option(Usage("Scores", "COL", ("scores",)), "The column that holds the scores.")
    dataset: Text = _option(
        Usage("Scores", "COL", ("scores",)), "The column that names each score's data set, to compare over data sets."
    )

    sheet: Text = _option(Usage("Files", "NAME", READING), "The sheet of a workbook.")
    header_row: int | None = _option(
        Usage("Files", "N", READING), "The line that holds the column names, counted from 1.", ge=1
    )
    separator: Text = _option(
        Usage("Files", "SEPARATOR", READING), "The character between cells, or 'tab'. By default it is detected."
    )
    decimal: Literal[".", ","] | None = _option(
        Usage("Files", commands=READING), "The decimal mark. By default it is detected."
    )
    encoding: Text = _option(
        Usage("Files", "NAME", READING), "The text encoding, such as cp1250. By default it is detected."
    )
    date_format: Text = _option(
        Usage("Files", "DATE_FORMAT", (*SCORING, "predict", "refit")),
        "How dates are written, such as %d/%m/%Y. By default it is detected.",
    )

    group: Texts = _option(
        Usage("Split", "COL", SCORING),
        "Keep rows that share this column's value together. Repeat it to group by a combination of columns.",
        (),
    )
    also_group: Texts = _option(
        Usage("Split", "COL"), "A second key beside --group: groups that share one of its values become one.", ()
    )
    group_duplicates: bool = _option(Usage("Split"), "Keep identical rows together.", False)
    time: Text = _option(
        Usage("Split", "COL", SCORING), "The time column: always train on the past and test on what follows."
    )
    period: Period | None = _option(Usage("Split"), "With --time, test on one calendar period at a time.")
    gap: Text = _option(Usage("Split", "GAP"), "With --time, the wait between training and test rows, such as 30d.")
    folds: int | None = _option(
        Usage("Split", "N", (*FITTING, "scores")),
        "The number of cross-validation folds. By default it is 5, or fewer if a class or the groups are too few. "
        "A large table gets one split.",
        ge=2,
    )
    repeats: int | None = _option(
        Usage("Split", "N", (*FITTING, "scores")),
        "How often cross-validation is repeated: by default 3 times up to 5,000 rows, twice up to 100,000, then once. "
        "A large table gets one split.",
        ge=1,
    )
    seed: int = _option(
        Usage("Split", "N", SCORING),
        "The random seed of the folds, the models and the search. It does not change the holdout.",
        0,
        ge=0,
        lt=2**31,
    )
    holdout: float = _option(
        Usage("Split", "SHARE"), "The share of rows that stay sealed until confirm. Give 0 for none.", 0.2, ge=0, lt=1
    )
    holdout_file: Text = _option(Usage("Split", "FILE", BAKEOFF), "A file of test rows to seal, in place of a share.")

    models: Texts = _option(
        Usage("Models", "MODELS", (*CHOOSING, "benchmark")),
        "The models to compare, as built-in names or NAME=REF with commas between: logreg,rf,mine=my.py:Model.",
        (),
    )
    param: dict[str, Any] = _option(
        Usage("Models", "NAME.KEY=VALUE"), "Fix a model's setting in both rounds, such as logreg.C=0.1.", {}
    )
    variant: Texts = _option(
        Usage("Models", "NAME.KEY=VALUE", (*BAKEOFF, "benchmark")),
        "Vary what a model learns from or how it answers, such as lean.drop=income. Repeat for more.",
        (),
    )
    prepare: Prepare | None = _option(
        Usage("Models"),
        "How the table is prepared for your own models. By default a Pipeline gets it raw, and others numeric.",
    )
    incumbent: Text = _option(
        Usage("Models", "NAME", CHOOSING), "The model in production, which stays unless it is beaten."
    )
    incumbent_column: Text = _option(
        Usage("Models", "COL", BAKEOFF), "The column of scores that the model in production wrote."
    )
    allow_unconverged: bool = _option(
        Usage("Models"), "Judge models that did not converge, and mark the report.", False
    )

    metric: Text = _option(
        Usage("Metrics", "METRIC", (*SCORING, "scores")),
        "The metric that decides, such as roc_auc or recall@fpr=0.01. By default it is chosen to suit the target.",
    )
    secondary: Texts = _option(
        Usage("Metrics", "METRIC"), "A metric to show beside the one that decides. Repeat for more.", ()
    )

    trials: int = _option(
        Usage("Budget", "N"),
        "The number of tuning trials for each finalist in each fold. With 0, nothing is tuned, which is the default "
        "on a large or wide table.",
        4,
        ge=0,
    )
    time_limit: float | None = _option(
        Usage("Budget", "TIME", BAKEOFF),
        "The time for the whole run, such as 600 or 10m. It sets the number of trials that each finalist gets.",
        gt=0,
    )
    finalists: int = _option(Usage("Budget", "N", BAKEOFF), "How many of the top models are tuned.", 2, ge=1)
    inner_folds: int = _option(
        Usage("Budget", "N"), "The number of folds, within each training set, that score the trials.", 3, ge=2
    )
    search: Literal["random", "tpe"] = _option(
        Usage("Budget"), "Draw the trials at random, or with Optuna's TPE sampler.", "random"
    )
    no_race: bool = _option(Usage("Budget"), "Run every trial on every inner fold, and drop none early.", False)

    margin: float | None = _option(
        Usage("Decision", "MARGIN", (*SCORING, "scores")),
        "The largest difference that is too small to matter, in the metric's units. Each metric has a default.",
        ge=0,
    )
    question: Texts = _option(
        Usage("Decision", "'A vs B'", BAKEOFF),
        "A comparison that you plan before seeing its scores, and that other models cannot blur. Repeat for more.",
        (),
    )
    alpha: float = _option(
        Usage("Decision", "ALPHA", (*SCORING, "scores")), "The error rate of the intervals.", 0.05, gt=0, lt=0.5
    )
    test: Test = _option(Usage("Decision", commands=(*FITTING, "scores")), "The paired test that decides.", "corrected")
    within: Within = _option(
        Usage("Decision", commands=CHOOSING),
        "How far a simpler model may trail the leader and be chosen: one standard error, the interval, or not at all.",
        "se",
    )
    max_latency: float | None = _option(
        Usage("Decision", "MS_PER_1K", CHOOSING),
        "Choose no model that takes more milliseconds than this to predict 1,000 rows.",
        gt=0,
    )
    max_size: Text = _option(
        Usage("Decision", "SIZE", CHOOSING), "Choose no model that is larger than this when pickled, such as 5MB."
    )
    max_fit_seconds: float | None = _option(
        Usage("Decision", "SECONDS", CHOOSING), "Choose no model that takes longer than this to fit.", gt=0
    )
    explainable: bool = _option(
        Usage("Decision", commands=CHOOSING), "Choose among linear and additive models only.", False
    )
    monotone: dict[str, str] = _option(
        Usage("Decision", "COL=up|down", BAKEOFF),
        "Choose no model whose prediction ever moves the other way as this column rises. Repeat for more.",
        {},
    )

    out: Text = _option(
        Usage("Running", "DIR", (*FITTING, "scores")),
        "The run folder. By default the command line uses bakeoff-runs/<target>-<hash>, and Python writes none.",
    )
    jobs: int | None = _option(
        Usage("Running", "N", (*FITTING, "confirm")),
        "The number of worker processes. By default there is one for each core.",
        ge=1,
    )
    scheduler: Text = _option(
        Usage("Running", "ADDRESS", (*FITTING, "confirm")), "The address of a Dask scheduler to run the fits on."
    )
    timeout: float | None = _option(
        Usage("Running", "SECONDS", (*FITTING, "confirm")), "Stop any one fit after this many seconds.", gt=0
    )
    timing_runs: int | None = _option(
        Usage("Running", "N"), "Time each fit this many times: by default once, and 5 times in parity.", ge=1
    )
    importance: bool = _option(Usage("Running"), "Measure permutation importance on the held-out folds.", False)
    by: Texts = _option(
        Usage("Running", "COL", (*BAKEOFF, "report", "check")),
        "Give each model's score in each segment of this column. Repeat for more.",
        (),
    )
    learning_curve: bool = _option(
        Usage("Running", commands=BAKEOFF),
        "Fit the finalists on fewer rows too, to see whether more would help.",
        False,
    )
    interval: float | None = _option(
        Usage("Running", "SHARE", BAKEOFF),
        "Give each predicted number a range that holds this share of the true values, such as 0.9.",
        gt=0,
        lt=1,
    )

    @field_validator("models", "secondary")
    @classmethod
    def _split_at_commas(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        parts = (part for entry in entries for part in LIST_ENTRY.findall(entry))
        return tuple(part.strip() for part in parts if part.strip())

    @field_validator("param", mode="before")
    @classmethod
    def _flatten_settings(cls, given: Any) -> dict[str, Any]:
        """Accept NAME.KEY=VALUE texts, {"NAME.KEY": value} and {"NAME": {"KEY": value}} alike."""
        pairs = given.items() if isinstance(given, Mapping) else map(_read_setting, _as_texts(given))
        flat: dict[str, Any] = {}
        for name, value in pairs:
            if "." in str(name):
                flat[str(name)] = value
            elif isinstance(value, Mapping):
                flat |= {f"{name}.{key}": setting for key, setting in value.items()}
            else:
                raise ValueError(f"{name!r} names no model; write NAME.KEY=VALUE, such as logreg.C=0.1")
        # NumPy's 0.5 is the same setting as the 0.5 that plan.toml gives back.
        return {name: value.item() if getattr(value, "ndim", None) == 0 else value for name, value in flat.items()}

    @field_validator("monotone", mode="before")
    @classmethod
    def _read_directions(cls, given: Any) -> dict[str, str]:
        pairs = given.items() if isinstance(given, Mapping) else (one.rpartition("=")[::2] for one in _as_texts(given))
        directions = {(str(name).strip(), str(way).strip().lower()) for name, way in pairs}
        if len(dict(directions)) < len(directions) or not all(one[0] and one[1] in SIGN_OF for one in directions):
            raise ValueError("give each column one direction, as in age=up or age=down")
        return dict(sorted(directions))

    @field_validator("jobs", mode="before")
    @classmethod
    def _minus_one_is_every_core(cls, jobs: Any) -> Any:
        return None if jobs in (-1, "-1") else jobs

    @field_validator("time_limit", mode="before")
    @classmethod
    def _time_in_seconds(cls, time: Any) -> Any:
        rule = "a time is a positive number of seconds, or a number with s, m or h"
        return _in_units(time, SECONDS_PER_UNIT, rule) if isinstance(time, str) else time

    @field_validator("max_size")
    @classmethod
    def _size_is_readable(cls, size: str | None) -> str | None:
        if size is not None:
            read_size(size)
        return size

    def fixed_for(self, model: str) -> dict[str, Any]:
        """Give the settings that --param fixes for one model."""
        prefix = f"{model}."
        return {key.removeprefix(prefix): value for key, value in self.param.items() if key.startswith(prefix)}

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Check what a user gave, and refuse in the product's own words."""
        try:
            return cls(**values)
        except ValidationError as error:
            fault = error.errors()[0]
        name = str(fault["loc"][0])
        if fault["type"] == "extra_forbidden":
            raise InputError(f"There is no option {name!r}.", nearest(name, cls.model_fields))
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        cause = f"{flag_of(name)} cannot be {fault['input']!r}: {reason}."
        raise InputError(cause, f"The option: {cls.model_fields[name].description}")

    @property
    def monotone_signs(self) -> dict[str, int]:
        return {name: SIGN_OF[way] for name, way in self.monotone.items()}

    @property
    def max_bytes(self) -> int | None:
        return None if self.max_size is None else read_size(self.max_size)


def usage_of(option: str) -> Usage:
    return next(entry for entry in Options.model_fields[option].metadata if isinstance(entry, Usage))


def group_of(option: str) -> str:
    return usage_of(option).group


def options_for(command: str) -> list[str]:
    """List the options that a command uses, in the order of their declaration."""
    return [name for name in Options.model_fields if command in usage_of(name).commands]


def flag_of(option: str) -> str:
    """Spell an option as on the command line: max_size is --max-size."""
    return f"--{option.replace('_', '-')}"


def read_size(text: str) -> int:
    return round(_in_units(text, BYTES_PER_UNIT, "a size is a positive number and one of B, kB, MB or GB"))


def _in_units(text: str, units: Mapping[str, int], rule: str) -> float:
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*", text.lower())
    if not match or match[2] not in units or not float(match[1]):
        raise ValueError(rule)
    return float(match[1]) * units[match[2]]


def _read_setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise ValueError("write NAME.KEY=VALUE, such as logreg.C=0.1")
    # TOML has no null and spells its booleans in lower case, but these three are what Python users type.
    python_words = {"None": None, "True": True, "False": False}
    try:
        return name, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name, python_words.get(value, value)
