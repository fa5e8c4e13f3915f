"""Which spellings of a category are the same level.

"North" and " north" are one, but "AA" and "aa", or "1.1" and "1.10", are two if both are common.
"""

from collections import Counter
from collections.abc import Mapping

from tansig.data.values import exact_key, level_key, spelling

_FEWEST_ROWS = 5
_LEAST_SHARE = 0.2  # of the rows of the commonest spelling
_TRUTH_WORDS = ("yes", "no", "true", "false")


def common_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """The spelling to use for each text, given its rows. A rare one gives way to the commonest."""
    chosen: dict[str, str] = {}
    for texts in _by_key(counts).values():
        common = _common(texts, counts)
        chosen |= {text: spelling(text) if spelling(text) in common else common[0] for text in texts}
    return chosen


def count_levels(counts: Mapping[str, int]) -> Counter[str]:
    """The rows of each level, by its key. Further common spellings of a key have an `exact_key` each."""
    levels: dict[str, int] = {}
    for key, texts in _by_key(counts).items():
        if len(texts) == 1:
            levels[key] = counts[texts[0]]
            continue
        common = _common(texts, counts)
        common.remove(key if key in common else common[0])
        for text in texts:
            level = exact_key(text) if spelling(text) in common else key
            levels[level] = levels.get(level, 0) + counts[text]
    return Counter(levels)


def _by_key(counts: Mapping[str, int]) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = {}
    for text in counts:
        texts.setdefault(level_key(text), []).append(text)
    return texts


def _common(texts: list[str], counts: Mapping[str, int]) -> list[str]:
    """The commonest spelling among these texts, and then the others that stand for a level of their own."""
    sizes: Counter[str] = Counter()
    for text in texts:
        sizes[spelling(text)] += counts[text]
    first, *others = sorted(sizes, key=lambda text: (-sizes[text], text))
    enough = max(_FEWEST_ROWS, _LEAST_SHARE * sizes[first])
    return [first, *(text for text in others if sizes[text] >= enough and text.lower() not in _TRUTH_WORDS)]
