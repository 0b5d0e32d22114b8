"""Rows of one entity, or copies of one row, on both sides of a split. Both reward a model for remembering."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bakeoff.data.dataset import Dataset
from bakeoff.data.row_keys import row_keys
from bakeoff.notes import Note, listed
from bakeoff.plan.audits.advice import FEWEST_GROUPS
from bakeoff.plan.audits.draft import Draft, Finding, Remedy, flags
from bakeoff.plan.audits.entities import LARGEST_LEVEL
from bakeoff.plan.audits.values import GLANCE_ROWS, copy_count, sample_of

# The share of copies, beyond chance, that draws a warning: in all rows, and within one class.
EXCESS = 0.05
EXCESS_IN_CLASS = 0.15
FEWEST_COPIES = 4
MOST_DISAGREEMENT = 0.1
MOST_VARIED = 3


def find_entity(draft: Draft) -> list[Finding | Note]:
    """Find the likeliest repeated entity that no --group declares."""
    if not draft.entities:
        return []
    entity, more = draft.entities[0], draft.sources.holdout_table
    verb = "looks" if len(entity.columns) == 1 else "look together"
    allowing = " once other columns are allowed for" if entity.adjusted else ""
    sign = f", and {entity.sign}" if entity.sign else ""
    evidence = (
        f"{listed(map(repr, entity.columns))} {verb} like a repeated entity: {entity.values:,} values in "
        f"{entity.rows:,} rows, with a similar target in the rows of each (intraclass correlation "
        f"{entity.likeness:.2f}{allowing}){sign}."
    )
    option = "also_group" if draft.options.group else "group"
    grouping = flags(option.replace("_", "-"), entity.columns)
    advice = (
        "Folds that part them reward a model for recognising them. If it will be used on new ones, keep each on one "
        f"side with {grouping}."
    )
    if not entity.is_certain:
        return [Note.info("possible_entity", f"{evidence} Will the model meet new ones? {advice}")]
    measured = (*draft.measured_keys, *(entity.columns if entity.is_measurement else ()))
    grouped = replace(draft, measured_keys=measured).guessing(**{option: entity.columns})
    done = f"Related rows are never split up, as with {grouping}; if the model will meet the same ones again,"
    is_in_every_file = more is None or more.kinds.keys() >= set(entity.columns)
    # A second guess would rest on the first, so only a group that the user declared is added to.
    is_open = not (draft.has_own_folds or draft.options.also_group or "group" in draft.guessed)
    can_group = is_in_every_file and is_open and (option == "group" or _has_groups_to_spare(grouped))
    remedy = Remedy(lambda _: grouped, done, "splits by row" if option == "group" else "lets them part")
    return [Finding("repeated_entity", evidence, advice, remedy if can_group else None, entity.columns)]


def _has_groups_to_spare(draft: Draft) -> bool:
    """Two keys that cross, as raters and items do, tie all the rows into one group."""
    groups = draft.declared.design.groups
    assert groups is not None
    sizes = np.bincount(groups[draft.declared.usable])
    return bool(np.count_nonzero(sizes) >= FEWEST_GROUPS and sizes.max() <= LARGEST_LEVEL * sizes.sum())


def find_copies(draft: Draft) -> list[Finding]:
    """Find that more rows repeat another than chance explains, in the whole table or in a smaller class."""
    dataset, keys = draft.dataset, draft.row_keys
    design = dataset.design
    if keys is None or design.times is not None:
        return []
    rows = np.arange(len(dataset))
    if design.groups is not None:
        # Copies inside one group never part.
        rows = np.flatnonzero(~pd.DataFrame({"key": keys, "group": design.groups}).duplicated())
    # Rows that are mostly blank agree without being copies.
    filled = dataset.features.count(axis=1).to_numpy()
    rows = rows[filled[rows] > np.median(filled) / 2]
    subsets = [("development rows", rows, EXCESS)]

    def share_of_copies(among: np.ndarray) -> float:
        return copy_count(keys[among]) / len(among)

    # Oversampling a rare class adds few rows to the whole, and none to the other classes.
    for code, name in enumerate(design.class_names):
        members, others = rows[dataset.y[rows] == code], rows[dataset.y[rows] != code]
        if 0 < len(members) < len(others) and share_of_copies(members) > share_of_copies(others) + EXCESS_IN_CLASS:
            subsets.append((f"development rows of class {name!r}", members, EXCESS_IN_CLASS))
    for what, subset, excess in subsets:
        if found := _beyond_chance(dataset, keys, subset, excess):
            copies, chance = found
            evidence = (
                f"{copies:,} of {len(subset):,} {what} ({copies / len(subset):.0%}) duplicate another row in every "
                f"feature, where chance would give {chance / len(subset):.0%}."
            )
            advice = "A model that remembers rows will look better than it is. Remove them, or give --group-duplicates."
            done = "Copies of a row are never split up, as with --group-duplicates;"
            remedy = Remedy(lambda draft: draft.guessing(group_duplicates=True), done, "splits by row")
            can_group = not (draft.options.group_duplicates or draft.has_own_folds)
            return [Finding("duplicates", evidence, advice, remedy if can_group else None)]
    return []


def _beyond_chance(dataset: Dataset, keys: np.ndarray, rows: np.ndarray, excess: float) -> tuple[int, int] | None:
    """Return the number of copies and the number expected by chance, or None unless the first is much the greater."""
    copies = copy_count(keys[rows])
    if copies < max(excess * len(rows), FEWEST_COPIES):
        return None
    glance = dataset.features.iloc[rows[sample_of(len(rows), GLANCE_ROWS)]]
    variety = np.log(glance.nunique(dropna=False).to_numpy())
    names, middle = list(dataset.features), int(np.abs(np.cumsum(variety) - variety.sum() / 2).argmin()) + 1
    halves = [names[:middle], names[middle:]]
    left, right = (row_keys(dataset.features, half, exact=True)[rows] for half in halves)
    # Shuffling every column alone would also tear apart one-hot columns and their like, and expect too few copies.
    chance = copy_count(left * np.uint64(3) + np.random.default_rng(0).permutation(right))
    # The count under chance has a spread of its own, which matters on small tables.
    if copies - chance < max(excess * len(rows), 3 * np.sqrt(chance)):
        return None
    if _is_fine_grained(variety, len(rows)) and copies >= 4 * chance:
        return copies, chance
    # Coarse columns that go together repeat more than chance says too. Such rows are told from copies by their targets.
    if _disagreement(dataset.y, keys, rows) > MOST_DISAGREEMENT + chance / copies / 4:
        return None
    all_but_one = [names[:at] + names[at + 1 :] for at in np.argsort(-variety)[:MOST_VARIED]]
    parts = (*halves, *all_but_one, *([name] for name in names))
    return None if any(_part_fixes_the_target(dataset, keys, rows, part) for part in parts) else (copies, chance)


def _part_fixes_the_target(dataset: Dataset, keys: np.ndarray, rows: np.ndarray, part: list[str]) -> bool:
    """
    Tell whether most repeated rows also share their target with different rows that agree in just these columns.

    Full agreement is then only a further coincidence, and a model gains nothing by remembering it.
    """
    distinct_keys, distinct, counts = np.unique(keys, return_index=True, return_counts=True)
    repeated = np.flatnonzero((counts > 1) & np.isin(distinct_keys, keys[rows]))
    alike = row_keys(dataset.features.iloc[distinct], part, exact=True)
    have_neighbours = pd.Series(alike).duplicated(keep=False).to_numpy()[repeated].mean() >= 0.5
    return bool(have_neighbours) and _disagreement(dataset.y[distinct], alike, repeated) <= 2 * MOST_DISAGREEMENT


def _is_fine_grained(variety: np.ndarray, rows: int) -> bool:
    """Tell whether the columns have too many values for rows to coincide. `variety` holds the log of each count."""
    # Coarse columns are often derived from each other, as age is from schooling and experience, so more are needed.
    has_a_measurement = variety.max() >= np.log(min(rows, GLANCE_ROWS) / 8)
    return bool(variety.sum() - variety.max() >= (2 if has_a_measurement else 5) * np.log(rows))


def _disagreement(y: np.ndarray, keys: np.ndarray, rows: np.ndarray) -> float:
    """Measure how often copies disagree on the target, as a share of how often two random rows do."""
    shuffled = np.random.default_rng(0).permutation(len(y))
    order = shuffled[np.argsort(keys[shuffled], kind="stable")]
    one, twin = order[:-1], order[1:]
    asked = np.zeros(len(y), bool)
    asked[rows] = True
    pairs = (keys[one] == keys[twin]) & asked[one]
    usual = np.mean(y[rows] != y[shuffled[: len(rows)]])
    return float(np.mean(y[one[pairs]] != y[twin[pairs]]) / usual) if usual else np.inf
