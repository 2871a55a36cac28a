"""Writing files safely."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import TypeAlias

from efakit.core.errors import EfakitError, OptionError

Location: TypeAlias = str | os.PathLike[str]


def check_destination(path: Location, inputs: Iterable[Location | None] = ()) -> Path:
    """The file that `path` leads to, unless it is one of `inputs` or cannot be a file."""
    destination = Path(path).expanduser().resolve()
    for source in (Path(name).expanduser() for name in inputs if name):
        if source.exists() and (
            source.resolve() in destination.parents
            or (destination.exists() and destination.samefile(source))
        ):
            raise OptionError(
                f"{path} would overwrite or join the input, {source}. Choose another name."
            )
    if not destination.parent.is_dir():
        raise OptionError(f"Cannot write {path}: its folder does not exist. Create it first.")
    if destination.exists() and not destination.is_file():
        raise OptionError(f"Cannot write {path}: it is not an ordinary file. Give a file's name.")
    return destination


@contextmanager
def replacing(path: Location, inputs: Iterable[Location | None] = ()) -> Iterator[Path]:
    """A draft to write, which replaces `path` only once it is whole."""
    destination = check_destination(path, inputs)
    draft = destination.with_name(f".{token_hex(6)}{destination.suffix}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if destination.exists():
            shutil.copymode(destination, draft)
        draft.replace(destination)
    except OSError as error:
        raise EfakitError(
            f"Cannot write {path}: {error.strerror or error}. Any earlier file is unchanged; "
            "check the folder's space and permissions, and that no program has the file open."
        ) from None
    finally:
        draft.unlink(missing_ok=True)
