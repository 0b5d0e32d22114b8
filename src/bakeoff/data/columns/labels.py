"""Columns of words: categories, whose spellings are merged, and free text."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bakeoff.data.files.cells import even_sample
from bakeoff.data.words import FALSE_WORDS, TRUE_WORDS, are_yes_and_no, folded

MANY_LEVELS = 1_000
MOST_SORTED_LEVELS = 50_000
NUMERAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")
# Signs and marks before a digit carry meaning: A- is not A, and 1.5 is not 15.
IDLE_PUNCTUATION = re.compile(r"""[.,;:!?'"‘’“”()_/。、](?!\d)|(?<=[^\W\d])[-–.](?=\w)|(?<!\d) | (?!\d)""")
UNSPACED_SCRIPTS = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]")


def categorical(texts: pa.Array) -> pd.Categorical:
    """Convert texts to a categorical. The levels are sorted, unless they are so many that sorting would be slow."""
    encoded = texts.dictionary_encode()
    count = len(encoded.dictionary)
    order = pc.sort_indices(encoded.dictionary).to_numpy() if count <= MOST_SORTED_LEVELS else np.arange(count)
    code_of = np.full(len(order) + 1, -1, dtype=np.int32)
    code_of[order] = np.arange(len(order))
    levels = pd.Index(pd.array(encoded.dictionary.take(order), dtype="str"))
    return pd.Categorical.from_codes(code_of[encoded.indices.fill_null(-1).to_numpy()], levels, validate=False)


def looks_like_prose(values: pa.Array, rows: int) -> bool:
    """Tell whether the values are varied sentences, and not keys, names or a fixed list of long labels."""
    sample = even_sample(values).to_pylist()
    if not sample:
        return False
    words = [word for text in sample for word in text[:500].split() if any(map(str.isalpha, word))]
    length = (len(words) + sum(len(UNSPACED_SCRIPTS.findall(text[:500])) for text in sample) / 2) / len(sample)
    in_lower_case = sum(not word[0].isupper() for word in words) / max(len(words), 1)
    if length < 2.5 or (length < 6 and in_lower_case < 0.4):
        return False
    distinct = len(pc.unique(values))
    return distinct > max(rows / 2, 2) or distinct > max(rows / 10, 50) or distinct > MANY_LEVELS


def are_keys(levels: int, rows: int) -> bool:
    """Tell whether a column has so many levels that they are keys, in which letter case may matter."""
    return levels > max(0.9 * rows, 20) or levels > max(rows / 2, MANY_LEVELS) or levels > 50 * MANY_LEVELS


def merged_spellings(levels: Sequence[str], counts: np.ndarray) -> list[str]:
    """Replace each level with the commonest spelling among those that mean the same."""
    keys = _meanings(levels)
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for key, level, count in zip(keys, levels, counts.tolist(), strict=True):
        spellings[key][level] += count
    usual = {
        key: _composed(max(sorted(found, reverse=True), key=found.__getitem__)) for key, found in spellings.items()
    }
    if {folded(level) for level in usual.values()} <= {"true", "false"}:
        usual = {key: level.capitalize() for key, level in usual.items()}
    elif all(re.fullmatch(r"-?\d+(\.\d+)?", level) for level in usual.values()):
        usual = {key: folded(level) for key, level in usual.items()}
    return [usual[key] for key in keys]


def near_spellings(levels: Sequence[str]) -> list[list[str]]:
    """Group the levels that differ only in punctuation or in the width of their characters."""
    groups = defaultdict(list)
    for level in levels:
        if key := IDLE_PUNCTUATION.sub("", unicodedata.normalize("NFKC", level).casefold()):
            groups[key].append(level)
    return [group for group in groups.values() if len(group) > 1]


def known_spellings(levels: Sequence[str], known: Sequence[str], keys: Sequence[str] = ()) -> list[str]:
    """Replace each level of new rows with the training file's spelling of it. A new level stays as it is."""
    exact = {*known, *keys}
    if exact.issuperset(levels):
        return list(levels)
    is_flag = sorted(_side(folded(level)) for level in known[:3]) in (["0", "1"], ["0"], ["1"])

    def meaning(level: str) -> str:
        key = folded(level).removesuffix(" 00:00:00")
        return _side(key) if is_flag else key

    by_meaning = {meaning(level): level for level in known}
    by_value = {value: alike[0] for value, alike in grouped_by_value(exact).items() if len(alike) == 1}
    return [
        level if level in exact else by_meaning.get(meaning(level)) or by_value.get(value_of(level), level)
        for level in levels
    ]


def value_of(level: str) -> Decimal | str:
    """Give what a spreadsheet or pandas.read_csv leaves of a level: 007 and 7.0 are one, as are true and TRUE."""
    if NUMERAL.fullmatch(level):
        return Decimal(level)
    return level.lower() if level.lower() in ("true", "false") else level


def grouped_by_value(levels: Iterable[str]) -> dict[Decimal | str, list[str]]:
    groups = defaultdict(list)
    for level in levels:
        groups[value_of(level)].append(level)
    return groups


def _composed(label: str) -> str:
    return unicodedata.normalize("NFC", label).replace("\xa0", " ")


def _meanings(levels: Sequence[str]) -> list[str]:
    keys = [folded(level) for level in levels]
    return [_side(key) for key in keys] if are_yes_and_no(keys) else keys


def _side(key: str) -> str:
    return "1" if key in TRUE_WORDS else "0" if key in FALSE_WORDS else key
