"""From a file to its table or matrix, by the loader that its suffix calls for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO, StringIO
from pathlib import Path

import pandas as pd

from efakit.core.errors import DataError, EfakitError, OptionError
from efakit.core.notes import Note
from efakit.data.formats.archives import gunzipped, unzipped
from efakit.data.formats.delimited import load_delimited
from efakit.data.formats.grids import noted
from efakit.data.formats.packages import load_package
from efakit.data.formats.parquet import load_parquet
from efakit.data.formats.text import check_encoding, decoded_text
from efakit.data.formats.workbook import load_workbook
from efakit.data.matrices.given import GivenMatrix
from efakit.data.options import ReadOptions
from efakit.data.table import RawTable

# It takes a file's bytes, and the name by which messages call the file.
Loader = Callable[[bytes, str, ReadOptions], RawTable | GivenMatrix]

PARQUET = (".parquet", ".pq")
_LOADERS: dict[str, Loader] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".dat", ".txt"), load_delimited),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), load_workbook),
    **dict.fromkeys(PARQUET, load_parquet),
    **dict.fromkeys((".sav", ".zsav"), partial(load_package, "sav")),
    ".por": partial(load_package, "por"),
    ".dta": partial(load_package, "dta"),
    ".sas7bdat": partial(load_package, "sas7bdat"),
    ".xpt": partial(load_package, "xport"),
}


def load(path: Path, request: ReadOptions) -> RawTable | GivenMatrix:
    check_encoding(request.encoding)
    with opening(path):
        return _loaded(path.read_bytes(), str(path), request)


def _loaded(raw: bytes, name: str, request: ReadOptions) -> RawTable | GivenMatrix:
    notes: list[Note] = []
    inner = name.lower()
    if inner.endswith(".zip"):
        raw, member, request, notes = unzipped(raw, name, request, _LOADERS.keys())
        name, inner = f"{member} in {name}", member.lower()
    if inner.endswith(".gz"):
        raw, inner = gunzipped(raw, name), inner.removesuffix(".gz")
    loader = _LOADERS.get(Path(inner).suffix, load_delimited)
    if request.sheet is not None and loader is not load_workbook:
        raise OptionError(f"A sheet was chosen, but {name} is not a workbook. Omit that option.")
    return noted(loader(raw, name, request), notes)


def load_target(name: str) -> pd.DataFrame:
    """A table of loadings with item names in its first column. Empty cells are NaN."""
    path = Path(name).expanduser()
    with opening(path, "the target "):
        text = decoded_text(path.read_bytes(), str(path))
        frame = pd.read_csv(StringIO(text.content), sep=text.delimiter, index_col=0, dtype=str)
        frame = frame.replace({",": ".", "−": "-"}, regex=True)
        return frame.rename(index=lambda item: str(item).strip()).astype(float)


def load_labels(name: str, encoding: str | None) -> dict[str, str]:
    """Items' wording, from a file with a name and a wording in each row."""
    path = Path(name).expanduser()
    with opening(path, "the labels "):
        raw = path.read_bytes()
        if _LOADERS.get(path.suffix.lower()) is load_workbook:
            cells = pd.read_excel(BytesIO(raw), header=None, dtype=str, engine="calamine")
            rows, between = cells.fillna("").iloc[:, :2].to_numpy().tolist(), ""
        else:
            text = decoded_text(raw, name, encoding)
            rows, between = text.records(), f"{text.delimiter} ".replace("  ", " ")
    # A wording that was typed without quotes may hold the delimiter.
    pairs = ((row[0].strip(), between.join(filter(None, row[1:])).strip()) for row in rows)
    return {item: wording for item, wording in pairs if wording}


@contextmanager
def opening(path: Path, role: str = "") -> Iterator[None]:
    try:
        with path.open("rb"):
            yield
    except (EfakitError, MemoryError):
        raise
    except OSError as error:
        raise DataError(
            f"Cannot read {role}{path}: {error.strerror or error}. Check the name and the file."
        ) from None
    except Exception as error:  # each parser has its own classes for a damaged file
        raise DataError(
            f"Cannot read {role}{path}: {str(error).strip()}. Check that the file is whole and "
            "that its suffix fits its format, or save it again."
        ) from None
