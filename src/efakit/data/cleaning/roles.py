"""Columns that are plainly not items: a platform's own, identifiers, free text and constants."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from efakit.core.arrays import Floats
from efakit.data.cells import DATE, UNSTORED, answer_of
from efakit.data.cleaning.parsing import Words
from efakit.data.cleaning.tally import Tally
from efakit.data.table import RawTable

IDENTIFIER = "an identifier"
DATES = "dates or times"
UNORDERED = "words with no known order"
MOST_POINTS = 11  # on a rating scale
MOST_ANSWERS = 12  # beyond this, a column of words is not a scale
ID_NAME = re.compile(
    r"(?i:|#|unnamed: 0|__index_level_\d+__|\.\.\.1|index|row|obs|no\.?|nr|pid|uid|uuid|id"
    r"|.*[ _.-]id|id[ _.-]\D.*"
    r"|(respondent|response|participant|subject|subj|case|record|person|student|patient|user|row)"
    r"[ _.-]?(id|no\.?|nr|num|number|code|names?|#)?)|.*[a-z]I[Dd]"
)
_DATE_NAME = re.compile(r"(?i:date|timestamp|.*[ _]date)")
# For each platform: the columns that give it away, how many it takes, and its other columns.
_PLATFORMS = {
    "Qualtrics": (
        "startdate enddate responseid recordeddate durationinseconds distributionchannel "
        "userlanguage responseset locationlatitude externalreference externaldatareference",
        3,
        "status ipaddress progress finished recipientlastname recipientfirstname recipientemail "
        "locationlongitude locationaccuracy name emailaddress responsetype qrecaptchascore "
        "qrelevantidduplicate qrelevantidduplicatescore qrelevantidfraudscore qtotalduration",
    ),
    "SurveyMonkey": (
        "respondentid collectorid",
        2,
        "startdate enddate ipaddress emailaddress firstname lastname customdata customdata1",
    ),
    "LimeSurvey": (
        "submitdate lastpage startlanguage datesubmitted",
        2,
        "seed token startdate datestamp ipaddr refurl interviewtime totaltime",
    ),
    "REDCap": (
        "redcapeventname redcaprepeatinstance redcaprepeatinstrument redcapsurveyidentifier "
        "redcapdataaccessgroup",
        1,
        "",
    ),
    "Google Forms": ("timestamp", 1, "emailaddress username"),
}
_SIGNATURES = {platform: set(row[0].split()) for platform, row in _PLATFORMS.items()}
_PLATFORM_COLUMNS = 30  # they come first, or have been moved to the end
_RECORDED = re.compile(
    r".*_(First Click|Last Click|Page Submit|Click Count|DO_\w+|TEXT|complete|timestamp)"
    r"|groupTime\d+|.*\dTime"
)
_PUNCTUATION = re.compile(r"[^a-z0-9]")


def name_key(name: str) -> str:
    return _PUNCTUATION.sub("", name.lower())


def platform_of(names: Sequence[str]) -> str | None:
    keys = set(map(name_key, {*names[:_PLATFORM_COLUMNS], *names[-_PLATFORM_COLUMNS:]}))
    found = (name for name, row in _PLATFORMS.items() if len(keys & _SIGNATURES[name]) >= row[1])
    return next(found, None)


def excluded_by_name(table: RawTable, names: list[str], platform: str | None) -> dict[int, str]:
    reasons = {}
    if platform:
        own = _SIGNATURES[platform].union(_PLATFORMS[platform][2].split())
        for j, name in enumerate(names):
            if name_key(name) in own or _RECORDED.fullmatch(name):
                reasons[j] = f"recorded by {platform}"
    for j, name in enumerate(names):
        if name == "filter_$":
            reasons[j] = "recorded by SPSS"
        elif ID_NAME.fullmatch(name):
            column = table.texts.get(j, table.numbers[:, j])
            # "ID" or "subject" may also abbreviate a trait that is rated.
            if len(pd.unique(column)) > min(MOST_POINTS, len(table) / 2):
                reasons[j] = IDENTIFIER
        elif _DATE_NAME.fullmatch(name) and len(pd.unique(table.numbers[:, j])) > MOST_POINTS:
            reasons.setdefault(j, DATES)
    return reasons


def excluded_by_values(tally: Tally, rows: int, first: Floats, is_array: bool) -> dict[int, str]:
    """Empty and constant columns and, judging by the `first` rows, those that number the rows."""
    (low, high), size = tally.range, len(first)
    reasons = dict.fromkeys(np.flatnonzero(np.isnan(low)).tolist(), "empty")
    if rows > 1:
        reasons |= dict.fromkeys(np.flatnonzero(low == high).tolist(), "constant")
    if size <= MOST_POINTS or is_array:
        return reasons
    among_ratings = size > 2 * MOST_POINTS and 2 * (high <= low + MOST_POINTS).sum() > len(low)
    for j in np.flatnonzero((high >= low + size - 1) & (tally.fractions == 0)).tolist():
        column = first[:, j]
        # Row numbers rise, with few gaps where rows were deleted. Among ratings, a whole number
        # that no two people share is no answer either, whatever its name.
        counts_rows = 0 < column[-1] - column[0] < 2 * size and (np.diff(column) >= 1).all()
        if counts_rows or (among_ratings and len(np.unique(column)) == size):
            reasons[j] = IDENTIFIER
    return reasons


def role_of_words(words: Words, rows: int) -> str:
    """Why a column of words that are on no scale is not an item."""
    counts, kept = words.counts, words.counts.total()
    if sum(count for answer, count in counts.items() if DATE.match(answer)) > kept / 2:
        return DATES
    if counts[answer_of(UNSTORED)] > kept / 2:
        return "formulas with no stored value"
    if len(counts) == kept > 1 and words.total == rows and all(a.count(" ") < 2 for a in counts):
        return IDENTIFIER
    if len(counts) == 1 and words.total == rows:
        return "constant"
    return UNORDERED if len(counts) <= MOST_ANSWERS else "free text"
