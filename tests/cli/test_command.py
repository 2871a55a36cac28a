import json
import os
import subprocess
import sys

import numpy as np
from support import DATA, close, real, survey

import efakit as ek


def test_json_holds_the_librarys_numbers(command):
    status, out, err = command("fit", DATA / "bfi.csv", "-k", 5, "--rotation", "promax", "--json")
    printed, result = json.loads(out), ek.efa(real("bfi_gaps"), 5, rotation="promax")
    assert (status, err, printed["items"]) == (0, "", list(result.items))
    close(printed["loadings"], result.loadings, 1e-12)
    close(printed["phi"], result.phi, 1e-12)
    close(printed["fit"]["rmsea"], result.fit.rmsea, 1e-12)
    assert (printed["data"]["correlation"], printed["notes"]) == ("polychoric", [])


def test_the_summary_fits_80_columns_and_shows_phi(command):
    status, out, _ = command("fit", "example:harman", "-k", 12)
    assert status == 0
    assert max(map(len, out.splitlines())) <= 80
    assert "Factor correlations" in out
    assert "F12" in out


def test_bad_input_gives_a_message_and_no_traceback():
    arguments = [sys.executable, "-m", "efakit", "fit", "example:holzinger", "-k", "8"]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "at most 5 factors" in done.stderr
    assert "Traceback" not in done.stderr


def test_help_loads_no_heavy_library():
    script = (
        "import sys, efakit.cli.commands; print({'pandas', 'numba', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_scores_keep_their_ids_on_a_legacy_code_page(tmp_path):
    table = survey(5, rows=200).assign(id=[f"Иван{j}" for j in range(200)])
    table.to_csv(tmp_path / "a.csv", index=False)
    arguments = [sys.executable, "-m", "efakit", "score", tmp_path / "a.csv", "-k", "1"]
    done = subprocess.run(
        arguments, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert done.stdout.decode().splitlines()[1].startswith("Иван0,")


def test_a_named_index_heads_the_scores(command, tmp_path):
    table = survey(5, rows=200).rename(lambda row: f"R{row}").rename_axis("id")
    table.to_parquet(tmp_path / "a.parquet")
    assert command("score", tmp_path / "a.parquet", "-k", 1)[1].startswith("id,F1\nR0,")


def test_a_typed_triangle_is_shown_as_it_was_read(command, tmp_path):
    matrix = survey(5).corr().round(3)
    matrix.where(np.tri(8, dtype=bool)).to_csv(tmp_path / "a.csv")
    lines = command("fit", tmp_path / "a.csv", "-k", 2, "--n-obs", 200)[1].splitlines()
    for i in range(1, 8):
        (line,) = (line for line in lines if line.startswith(f"{i + 1}. q"))
        close([float(cell) for cell in line.split()[2:]], matrix.iloc[i, :i], 0)


def test_rankings_are_named(command, tmp_path):
    survey(rows=200).rank(axis=1).to_csv(tmp_path / "a.csv", index=False)
    assert "Every row has the same sum" in command("fit", tmp_path / "a.csv", "-k", 1)[2]
