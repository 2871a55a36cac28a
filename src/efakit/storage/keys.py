"""Tables from the keys of a saved file to the fields that hold their values."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from efakit.core.notes import Note

Saved = dict[str, Any]


def keys(listed: str) -> dict[str, str]:
    """From words such as "n_obs", or "file:name" where the field has another name than the key."""
    return {word.split(":")[0]: word.split(":")[-1] for word in listed.split()}


def written(holder: object, table: Mapping[str, str]) -> Saved:
    values = {key: getattr(holder, name) for key, name in table.items()}
    return values | {key: written_notes(value) for key, value in values.items() if key == "notes"}


def restored(saved: Saved, table: Mapping[str, str], arrays: bool = True) -> dict[str, Any]:
    def value(key: str) -> Any:
        if key == "notes":
            return restored_notes(saved[key])
        return np.array(saved[key]) if arrays and isinstance(saved[key], list) else saved[key]

    return {name: value(key) for key, name in table.items()}


def written_notes(notes: Iterable[Note]) -> list[Saved]:
    return [{"code": note.code, "message": note.message, "items": note.items} for note in notes]


def restored_notes(saved: list[Saved]) -> tuple[Note, ...]:
    return tuple(Note(note["code"], note["message"], tuple(note["items"])) for note in saved)
