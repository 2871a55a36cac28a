"""A saved result: JSON with a version and a checksum. No pickle, and no respondent's row."""

import hashlib
import json
from pathlib import Path
from typing import Any

from efakit.analyses.solution import SolutionRecord
from efakit.core.errors import DataError, EfakitError
from efakit.core.output import Location, replacing
from efakit.storage.migrations import MIGRATIONS
from efakit.storage.schema import from_schema, to_schema

FORMAT = "efakit result"
VERSION = len(MIGRATIONS) + 1


def write_record(record: SolutionRecord, path: Location) -> None:
    content = json.loads(json.dumps(to_schema(record), default=lambda array: array.tolist()))
    document = {
        "format": FORMAT,
        "version": VERSION,
        "checksum": _checksum(content),
        "result": content,
    }
    with replacing(path, [record.correlation.source.name]) as draft:
        draft.write_text(json.dumps(document, allow_nan=False), "utf-8")


def read_record(path: Location) -> SolutionRecord:
    damaged = f"{path} is damaged, or is not a saved efakit result. Save the result again."
    try:
        document = json.loads(Path(path).expanduser().read_text("utf-8-sig"))
        if document["format"] != FORMAT or document["version"] < 1:
            raise DataError(damaged)
        if document["version"] > VERSION:
            raise DataError(
                f"{path} was saved by a newer efakit (format {document['version']}; this one "
                f"reads up to {VERSION}). Upgrade efakit."
            )
        content = document["result"]
        if document["checksum"] != _checksum(content):
            raise DataError(damaged)
        for migration in MIGRATIONS[document["version"] - 1 :]:
            content = migration(content)
        return from_schema(content)
    except EfakitError:
        raise
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Check the name.") from None
    except (ValueError, TypeError, LookupError, RecursionError):
        raise DataError(damaged) from None


def _checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
