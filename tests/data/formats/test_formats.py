"""From a file to its table or matrix, before any column is judged."""

import gzip
import struct
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter
from numpy.testing import assert_allclose, assert_array_equal
from support import DATA

from efakit import read
from efakit.core import limits
from efakit.core.errors import DataError, OptionError
from efakit.data.cells import UNSTORED
from efakit.data.formats import delimited
from efakit.data.formats.files import load
from efakit.data.formats.folders import files_in, folder_table, partition_values
from efakit.data.formats.packages import _weight_position
from efakit.data.options import ReadOptions
from efakit.data.streaming.parquet_pieces import parquet_pieces
from efakit.data.streaming.text_pieces import text_pieces

STUDIES = DATA / "studies"


@pytest.fixture(autouse=True)
def small_chunks_in_a_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(limits, "CHUNK_CELLS", 500)


def ratings(rows=60, items=6):
    values = np.random.default_rng(0).integers(1, 6, (rows, items))
    return pd.DataFrame(values, columns=[f"Q{j + 1}" for j in range(items)])


def csv(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def saved(content, name="a.csv"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(name)


def zipped(members):
    with ZipFile("a.zip", "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return "a.zip"


def loaded(path, **options):
    return load(Path(path), ReadOptions(**options))


def chunks(pieces):
    return [table for piece in pieces[1] for table in piece.tables(None)]


@pytest.fixture(params=["whole", "streamed"])
def tables(request):
    if request.param == "whole":
        return lambda path, **options: [loaded(path, **options)]
    return lambda path, **options: chunks(text_pieces(path, ReadOptions(**options)))


def cells(*tables):
    return pd.concat([table.as_given(list(range(len(table.names)))) for table in tables])


def codes(*tables):
    return [note.code for table in tables for note in table.notes]


def assert_holds(table, frame):
    assert table.names == list(frame.columns)
    assert_array_equal(cells(table).astype(float), frame)


WRITERS = {
    "csv": lambda frame, name: frame.to_csv(name, index=False),
    "xlsx": lambda frame, name: frame.to_excel(name, index=False),
    "parquet": pd.DataFrame.to_parquet,
    "sav": pyreadstat.write_sav,
    "por": pyreadstat.write_por,
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format_plain_and_packed(suffix):
    frame, name = ratings().astype(float), f"a.{suffix}"
    WRITERS[suffix](frame, name)
    raw = Path(name).read_bytes()
    members = {f"s/{name}": raw, f"__MACOSX/s/._{name}": "x", "s/LIESMICH.txt": "Hallo"}
    for path in (name, saved(gzip.compress(raw), f"{name}.GZ"), zipped(members)):
        assert_holds(loaded(path), frame)


def test_choice_within_an_archive():
    path = zipped({"a.csv": csv(ratings(30)), "b.csv": csv(ratings(40))})
    with pytest.raises(DataError, match="several tables") as caught:
        loaded(path)
    assert [r.keyword() for r in caught.value.remedies] == ["sheet='a.csv'", "sheet='b.csv'"]
    assert_holds(loaded(path, sheet="b.csv"), ratings(40))
    with pytest.raises(OptionError, match="no table 'c'"):
        loaded(path, sheet="c")
    assert_holds(loaded(zipped({"codebook.txt": "Hi", "data.txt": csv(ratings())})), ratings())
    with pytest.raises(DataError, match="holds no table"):
        loaded(zipped({"paper.pdf": "x"}))


def test_archive_past_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MOST_UNPACKED_BYTES", 1000)
    text = csv(ratings(200))
    two_parts = gzip.compress(text.encode()) + gzip.compress(b"\n")
    for path in (zipped({"a.csv": text}), saved(two_parts, "a.csv.gz")):
        with pytest.raises(DataError, match="unpacks to more than 1,000 bytes"):
            loaded(path)


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1250", "Złość"), ("cp1251", "Гнев"), ("shift_jis", "不安")]
)
def test_named_encoding(tables, encoding, word):
    path = saved(csv(ratings(900).assign(**{word: word})).encode(encoding))
    parts = tables(path, encoding=encoding)
    assert cells(*parts)[word].tolist() == [word] * 900
    assert codes(*parts) == []
    with pytest.raises(DataError, match="not text in utf-8") as caught:
        tables(path, encoding="utf-8")
    assert caught.value.remedies[0].option == "encoding"
    with pytest.raises(OptionError, match="Unknown encoding 'hex'"):
        tables(path, encoding="hex")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_assumed_code_page_is_named(encoding):
    table = loaded(saved(csv(ratings().rename(columns={"Q1": "Größe"})).encode(encoding)))
    assert table.names[0] == "Größe"
    assert ["cp1252" in note.message for note in table.notes] == [True] * (encoding == "cp1252")


def test_encoding_of_a_package():
    pyreadstat.write_sav(ratings(), "a.sav", column_labels={"Q1": "XXXX"})
    path = saved(Path("a.sav").read_bytes().replace(b"XXXX", "Гнев".encode("cp1251")), "a.sav")
    assert loaded(path, encoding="windows_1251").labels == {"Q1": "Гнев"}
    with pytest.raises(DataError, match="encoding="):
        loaded(path, encoding="ascii")


@pytest.mark.parametrize("length", [3, 20, 600])
def test_weight_after_strings(length):
    frame = ratings().assign(remark="x" * length, the_case_weight=2.0, last=1.0)
    options = {"column_labels": {"Q1": "Calm?"}, "missing_ranges": {"Q2": [{"lo": 8, "hi": 9}]}}
    pyreadstat.write_sav(frame, "a.sav", variable_measure={"Q3": "nominal"}, **options)
    assert (loaded("a.sav").weighted_by, loaded("a.sav").nominal) == (None, {"Q3"})
    raw = bytearray(Path("a.sav").read_bytes())
    records = {3: 1, 20: 3, 600: 32 + 32 + 12}[length]
    struct.pack_into("<i", raw, 76, 6 + records + 1)
    assert loaded(saved(raw, "a.sav")).weighted_by == "the_case_weight"


@pytest.mark.parametrize("order", "<>")
def test_weight_in_either_byte_order(order):
    raw = bytearray(176)
    struct.pack_into(f"{order}4i", raw, 64, 2, 4, 0, 4)
    for width in (0, 12, -1, 0):
        raw += struct.pack(f"{order}4i16x", 2, width, 0, 0)
    assert _weight_position(bytes(raw)) == 1


def test_spss_matrix_in_any_form():
    frame = pyreadstat.read_sav(STUDIES / "matrix-out.sav")[0]
    expected = pd.read_csv(STUDIES / "clean-many.csv").corr()
    for matrix in map(read, (STUDIES / "matrix-out.sav", saved(csv(frame)), frame)):
        assert_allclose(matrix.matrix, expected, atol=1e-9)
        assert matrix.n_obs == 200


def test_hidden_sheet():
    with pd.ExcelWriter("a.xlsx", engine="openpyxl") as writer:
        ratings(90).to_excel(writer, sheet_name="old", index=False)
        ratings(40).to_excel(writer, sheet_name="new", index=False, startrow=2, startcol=3)
        writer.book.active = 1
        writer.book["old"].sheet_state = "hidden"
    assert_holds(loaded("a.xlsx"), ratings(40))
    assert codes(loaded("a.xlsx")) == ["hidden_sheet"]
    assert_holds(loaded("a.xlsx", sheet="old"), ratings(90))


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_formulas_without_values(engine):
    frame = ratings().assign(Q6="=6-C3")
    frame.to_excel("a.xlsx", index=False, engine=engine, startrow=1, startcol=25)
    table = loaded("a.xlsx")
    assert cells(table)["Q6"].tolist() == [UNSTORED] * 60
    assert [(note.code, note.items) for note in table.notes] == [("formulas", ("Q6",))]


def test_formulas_with_values():
    frame = ratings() - 1
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, frame.columns)
        for (i, j), value in np.ndenumerate(frame):
            sheet.write_formula(i + 1, j, f"={value}", None, int(value))
    assert_holds(loaded("a.xlsx"), frame)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("upper", "lower", "names"),
    [
        ("Calm,,,Drive,,", "1,2,3,1,2,3", "Calm 1,Calm 2,Calm 3,Drive 1,Drive 2,Drive 3"),
        ("ID,Ruhe,,,Mut,", ",1,2,3,4,5", "ID,Ruhe 1,Ruhe 2,Ruhe 3,Mut 4,Mut 5"),
        ("ID,Calm,,,Drive,", ",a,b,c,d,e", "ID,a,b,c,d,e"),
        (",,A,,B,", "ID,age,i,ii,i,ii", "ID,age,A i,A ii,B i,B ii"),
        ("A,A,A,B,B,B", "1,2,3,1,2,3", "A 1,A 2,A 3,B 1,B 2,B 3"),
    ],
)
def test_merged_headings(suffix, upper, lower, names):
    saved(f"A study\n{upper}\n{lower}\n{csv(ratings(), header=False)}")
    book = openpyxl.Workbook()
    for row in [upper.split(","), lower.split(","), *ratings().to_numpy().tolist()]:
        book.active.append([cell or None for cell in row])
    book.save("a.xlsx")
    assert_holds(loaded(f"a.{suffix}"), ratings().set_axis(names.split(","), axis=1))


def test_blank_headings_above_a_respondent():
    table = loaded(saved(f"a,,b,,c,d\n1,2,2,4,3,3\n{csv(ratings(), header=False)}"))
    assert (table.names, len(table.numbers)) == (["a", "", "b", "", "c", "d"], 61)


def test_wording_names_a_column_without_a_heading():
    table = loaded(saved(f",,A,B,C,D\nAge,Sex,Calm,Shy,Bold,Kind\n{csv(ratings(), header=False)}"))
    assert (table.names, table.labels["B"]) == (["Age", "Sex", "A", "B", "C", "D"], "Shy")


def test_no_header(tables):
    parts = tables(saved(csv(ratings(900), header=False)))
    assert_array_equal(cells(*parts), ratings(900))
    assert not parts[0].is_headed
    assert tables(saved(csv(ratings())))[0].is_headed


def test_declared_dashes_are_answers():
    path = saved("a,b,c\n-,--,-\n" + "+,0,-\n++,--,0\n" * 20)
    assert len(loaded(path).numbers) == 40
    assert len(loaded(path, answer_order=["--", "-", "0", "+", "++"]).numbers) == 41


@pytest.mark.parametrize("mark", ",\t;")
@pytest.mark.parametrize("column", [0, 3, 6])
@pytest.mark.parametrize(
    "strays",
    [{1: '"Too long'}, {500: '"a', 503: 'b"'}, {40: '"a', 41: '"b'}, {30_000 - 1: '"Last'}],
)
def test_stray_quotes_lose_no_rows(tables, monkeypatch, mark, column, strays):
    monkeypatch.setattr(limits, "CHUNK_CELLS", 20_000)
    frame = ratings(30_000)
    frame.insert(column, "remark", [strays.get(row, "fine") for row in range(len(frame))])
    parts = tables(saved(csv(frame, sep=mark, quoting=3)))
    assert_array_equal(cells(*parts), frame)
    assert codes(*parts) == ["stray_quote"]


@pytest.mark.parametrize("items", [2, 6])
@pytest.mark.parametrize("column", [0, 1, -1])
def test_cells_of_several_lines(tables, items, column):
    frame = ratings(900, items)
    remarks = ["fine", 'One\n"two"\n\nthree', "Well\nred, white, blue", "5'11\""] * 225
    frame.insert(column % (items + 1), "remark", remarks)
    parts = tables(saved(csv(frame)))
    assert_array_equal(cells(*parts), frame)
    assert codes(*parts) == []


@pytest.mark.parametrize("later", ["fine", 'fine"'])
def test_unclosed_quote_in_a_broken_row(tables, later):
    lines = csv(ratings(900).assign(remark="fine")).splitlines()
    lines[50], lines[55] = '1,2,"Too long', f"1,2,3,4,5,1,{later}"
    with pytest.raises(DataError, match="quotation mark that opens '\"Too long'"):
        tables(saved("\n".join(lines)))


@pytest.mark.parametrize(
    ("kind", "log"),
    [
        ("Delta", "_delta_log/0.json"),
        ("Hudi", ".hoodie/a"),
        ("Iceberg", "metadata/1.metadata.json"),
    ],
)
def test_tables_with_a_log(kind, log):
    saved(csv(ratings()), "all/t/site=a/0.csv")
    saved("{}", f"all/t/{log}")
    for folder in ("all", "all/t", "all/t/site=a"):
        with pytest.raises(DataError, match=kind):
            files_in(Path(folder))


def test_partitions_are_columns():
    folder, frame = Path("t"), ratings(900)
    text = saved(csv(frame), "t/site=a%20b/wave=1/0.csv")
    packed = saved(gzip.compress(csv(frame[:50]).encode()), "t/site=c/wave=2/0.csv.gz")
    table, sizes = folder_table(files_in(folder), ReadOptions(), folder)
    assert sizes == [(str(text), 900), (str(packed), 50)]
    assert cells(table)["site"].tolist() == ["a b"] * 900 + ["c"] * 50
    constants = partition_values(folder, text)
    frame.to_parquet("a.parquet")
    for pieces in (
        text_pieces(text, ReadOptions(), constants),
        parquet_pieces(Path("a.parquet"), constants),
    ):
        assert pieces[0] == table.names
        assert_array_equal(cells(*chunks(pieces)), frame.assign(site="a b", wave="1"))
        assert {"Q2", "wave"} <= set(next(pieces[1][0].tables(["Q2", "wave"])).names)


@pytest.mark.parametrize(
    "index",
    [pd.RangeIndex(5, 2005, name="id"), pd.Index([f"R{j}" for j in range(2000)], name="id")],
)
def test_parquet_index(index):
    ratings(2000).set_axis(index).to_parquet("a.parquet", row_group_size=300)
    pieces = parquet_pieces(Path("a.parquet"))[1]
    for parts in ([loaded("a.parquet")], [t for piece in pieces for t in piece.tables(["Q1"])]):
        assert [label for table in parts for label in table.index] == list(index)
        assert {table.index.name for table in parts} == {"id"}


def test_parquet_index_without_its_metadata():
    stored = pa.Table.from_pandas(pd.concat([ratings(), ratings()]))
    pq.write_table(stored.replace_schema_metadata(), "a.parquet")
    for table in (loaded("a.parquet"), *chunks(parquet_pieces(Path("a.parquet")))):
        assert table.names == list(ratings().columns)


@pytest.mark.parametrize("mark", ", ")
def test_rows_under_the_table_are_padded(tables, mark):
    text = csv(ratings(900), sep=mark) + f"Total{mark}7\nSource: our own survey of the year 2020\n"
    last = cells(*tables(saved(text)))[-2:].astype(object).fillna("")
    assert last["Q1"].tolist() == ["Total", "Source: our own survey of the year 2020"]
    assert last["Q6"].tolist() == ["", ""]


def test_short_row_of_spaced_text():
    with pytest.raises(DataError, match="has 5 cells"):
        loaded(saved(csv(ratings(), sep=" ") + "1 2 3 4 5\n"))


def test_text_stays_text_in_the_quick_parser(tables, monkeypatch):
    monkeypatch.setattr(delimited, "squared", None)
    monkeypatch.setattr(delimited, "from_grid", None)
    words = {"id": "12", "zip": "007", "a": "True", "b": "None", "c": "N/A", "d": "-", "e": "false"}
    frame = ratings(900).assign(**words)
    frame.loc[5::7, "e"] = None
    parts = tables(saved("Wave 3\n\n" + csv(frame) + ",,,\n"))
    assert_array_equal(cells(*parts).fillna(""), frame.fillna(""))


@pytest.mark.parametrize(("first", "options"), [("2,5", {}), ("907", {"decimal": ","})])
def test_decimal_commas_keep_every_column_text(tables, first, options):
    path = saved(f"a;b;c\n{first};1;2\n" + "3;1.075;4\n" * 900)
    assert cells(*tables(path, **options))["b"].tolist() == ["1"] + ["1.075"] * 900
