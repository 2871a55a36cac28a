"""Columns that are not items: a platform's own, identifiers, row numbers and constants."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from efakit.arrays import Floats
from efakit.data.table import Table

IDENTIFIER = "an identifier"
DATES = "dates or times"
ID_NAME = re.compile(
    r"(?i:|#|unnamed: 0|\.\.\.1|index|row|obs|no\.?|nr|pid|uid|uuid|id|.*[ _.-]id|id[ _.-]\D.*"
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
    "Google Forms": ("timestamp", 1, "emailaddress username"),
}
_PLATFORM_COLUMNS = 30  # they come first, or have been moved to the end
_TIMING = re.compile(r".*_(First Click|Last Click|Page Submit|Click Count|DO_\w+|TEXT)")
_MOST_POINTS = 11  # on a rating scale


def name_key(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def platform_of(names: Sequence[str]) -> str | None:
    keys = set(map(name_key, [*names[:_PLATFORM_COLUMNS], *names[-_PLATFORM_COLUMNS:]]))
    for platform, (signature, needed, _) in _PLATFORMS.items():
        if len(keys.intersection(signature.split())) >= needed:
            return platform
    return None


def excluded_by_name(table: Table) -> dict[int, str]:
    reasons = {}
    if platform := platform_of(table.names):
        signature, _, others = _PLATFORMS[platform]
        own = f"{signature} {others}".split()
        for j, name in enumerate(table.names):
            if name_key(name) in own or _TIMING.fullmatch(name):
                reasons[j] = f"recorded by {platform}"
    for j, name in enumerate(table.names):
        if ID_NAME.fullmatch(name):
            column = table.texts.get(j, table.numbers[:, j])
            distinct, rows = len(pd.unique(column)), len(column)
            # "ID" or "subject" may also abbreviate a trait that is rated.
            if distinct > min(_MOST_POINTS, rows / 2):
                reasons[j] = IDENTIFIER
        elif _DATE_NAME.fullmatch(name) and len(pd.unique(table.numbers[:, j])) > _MOST_POINTS:
            reasons.setdefault(j, DATES)
    return reasons


def excluded_by_values(values: Floats) -> dict[int, str]:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    rows = len(values)
    reasons = dict.fromkeys(np.flatnonzero(np.isnan(low)).tolist(), "empty")
    if rows > 1:
        reasons |= dict.fromkeys(np.flatnonzero(low == high).tolist(), "constant")
    if rows > _MOST_POINTS:
        # Row numbers rise in whole steps, with few gaps where rows were deleted.
        suspects = np.flatnonzero((high - low >= rows - 1) & (high - low < 2 * rows))
        suspects = suspects[(values[0, suspects] == low[suspects])]
        steps = np.diff(values[:, suspects], axis=0)
        counting = ((steps >= 1) & (steps == np.round(steps))).all(axis=0)
        reasons |= dict.fromkeys(suspects[counting].tolist(), IDENTIFIER)
    if rows > 2 * _MOST_POINTS and np.mean(high - low <= _MOST_POINTS) > 0.5:
        # Among ratings, a whole number that no two people share is no answer, whatever its name.
        for j in np.flatnonzero(high - low >= rows - 1).tolist():
            if (values[:, j] == values[:, j].round()).all() and len(
                np.unique(values[:, j])
            ) == rows:
                reasons[j] = IDENTIFIER
    return reasons
