"""What columns' names say: which are numbered together, and which sound like background."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from efakit.data.cells import tidy
from efakit.data.cleaning.roles import ID_NAME
from efakit.data.cleaning.scales import folded

_NUMBER = re.compile(r"\d+")
_REVERSED = re.compile(r"(?<=\d)[ _.-]?(r|rev|reversed|recoded|inv)$", re.IGNORECASE)
_WORD = re.compile(r"[A-ZÀ-Þ]?[^\W\d_A-ZÀ-Þ]+|[A-ZÀ-Þ]+(?![a-z])")
# Never a measure in a battery of tests.
_PERSONAL = (
    "age agea ageyr agemo edad idade alter eta leeftijd wiek yas возраст usia umur "
    "年龄 年齡 年齢 나이 연령 born birth birthyear yob year years zip zipcode postcode "
    "sex gender gndr sexo genero sexe geschlecht sesso genere geslacht plec cinsiyet пол kelamin "
    "性别 性別 성별 female male duration elapsed progress wt pweight sampweight"
)
_SOCIAL = (
    "education educ edu educacion escolaridad escolaridade bildung opleiding wyksztalcenie egitim "
    "pendidikan grade semester class school income marital married race ethnicity religion country "
    "region language occupation employment group condition cohort wave site source tenure"
)
_HINTS = {True: set(_PERSONAL.split()), False: set(f"{_PERSONAL} {_SOCIAL}".split())}
_SUMMARY = frozenset(["mean", "median", "mode", "average", "avg", "sum", "total"])
_TIMING = re.compile(r"(?i).*(time|elapse|duration|latency).*|rt[\W_\d].*|.*[\W_\d]rt")
_QUESTION = re.compile(r"(?i)(q|v|p|f|var|question)?[ _.]?\d")
_SHORT_NAME = 5  # words


def families_of(names: Sequence[str]) -> list[list[int]]:
    """The positions of each set of numbered names, such as A1 to A5 or Q3_1 to Q3_8."""
    stems = [name.rstrip("0123456789") for name in names]
    runs = [list(run) for _, run in groupby(range(len(names)), stems.__getitem__)]
    is_plain = all(len(run) > 2 and names[run[0]] != stems[run[0]] for run in runs)
    if (
        is_plain
        and len(runs) == len(distinct := set(stems))
        and not _NUMBER.search("".join(distinct))
    ):
        return runs
    keys = list(map(_keys, names))
    times = Counter(key for options in keys for key in set(options[:2]))
    families: dict[str, list[int]] = {}
    for j, options in enumerate(keys):
        beside = {key for k in (j - 1, j + 1) if 0 <= k < len(keys) for key in keys[k][:2]}
        shared = [key for key in options[:2] if times[key] > 1]
        for key in ([key for key in shared if key in beside] or shared or options[2:])[:1]:
            families.setdefault(key, []).append(j)
    return [m for m in families.values() if len(m) > 2 or _are_in_turn([names[j] for j in m])]


def _are_in_turn(names: list[str]) -> bool:
    """Whether two names are numbered as one and the next, unlike agegroup3 and agegroup5."""
    numbers = [[int(digits[:9]) for digits in _NUMBER.findall(name)] for name in names]
    return len(names) == 2 and sum(abs(a - b) for a, b in zip(*numbers, strict=False)) == 1


def _keys(name: str) -> list[str]:
    """The name without its last number, without its first, and up to its first."""
    if name.endswith("]") and "[" in name:  # a row of a grid
        return [name[: name.index("[")] + "["] * 3
    numbers = list(_NUMBER.finditer(name := _REVERSED.sub("", name)))
    if not numbers:
        return []
    last, first = (f"{name[: n.start()]}#{name[n.end() :]}" for n in (numbers[-1], numbers[0]))
    return [last, first, f"{name[: numbers[0].start()]}#"]


def sounds_like_background(name: str, is_measure: bool) -> bool:
    """The last hint of all, since files come in every language."""
    words = [folded(tidy(word)) for word in _WORD.findall(name)]
    is_short = len(words) <= _SHORT_NAME
    return bool(ID_NAME.fullmatch(name)) or (is_short and not _HINTS[is_measure].isdisjoint(words))


def sounds_like_summary(name: str) -> bool:
    words = [word.lower() for word in _WORD.findall(name)]
    return len(words) <= _SHORT_NAME and not _SUMMARY.isdisjoint(words)


def sounds_like_timing(name: str) -> bool:
    return bool(_TIMING.fullmatch(name))


def is_question_number(name: str) -> bool:
    """Whether it is numbered as a survey's questions are, and not as a scale's items."""
    return bool(_QUESTION.match(name))


def is_sentence(name: str) -> bool:
    return name.count(" ") >= 3
