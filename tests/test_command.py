import json
import subprocess
import sys

from support import DATA, close, real

import efakit as ek


def test_json_holds_the_librarys_numbers(command):
    status, out, err = command("fit", DATA / "bfi.csv", "-k", 5, "--rotation", "promax", "--json")
    printed, result = json.loads(out), ek.efa(real("bfi_gaps"), 5, rotation="promax")
    assert (status, err, printed["items"]) == (0, "", list(result.items))
    close(printed["loadings"], result.loadings, 1e-12)
    close(printed["phi"], result.phi, 1e-12)
    close(printed["fit"]["rmsea"], result.fit.rmsea, 1e-12)
    assert "pairwise_n" in [note["code"] for note in printed["notes"]]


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
