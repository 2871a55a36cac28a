import os
import shutil
import subprocess
import sys

import pytest

from efakit.core import jit

CALLER = """
from efakit.callee import STEP
from efakit.core.jit import kernel

@kernel
def advance(x):
    return x + STEP
"""


@pytest.fixture
def package(tmp_path):
    """A package of its own with the real jit module, a kernel, and a constant in another file."""
    folder = tmp_path / "efakit"
    (folder / "core").mkdir(parents=True)
    shutil.copy(jit.__file__, folder / "core")
    (folder / "__init__.py").touch()
    (folder / "caller.py").write_text(CALLER)
    (folder / "callee.py").write_text("STEP = 1")
    return folder


def advance(package, cache):
    script = "from efakit.caller import advance; print(advance(0))"
    settings = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], str(cache))
    command = [sys.executable, "-B", "-c", script]
    return int(subprocess.check_output(command, cwd=package.parent, env=os.environ | settings))


def test_a_change_in_another_file_is_never_served_from_the_cache(package, tmp_path):
    assert advance(package, tmp_path / "cache") == 1
    assert list((tmp_path / "cache").rglob("*.nbi"))
    (package / "callee.py").write_text("STEP = 2")
    assert advance(package, tmp_path / "cache") == 2


def test_kernels_run_where_no_cache_can_be_written(package):
    (package / "__pycache__").touch()  # a file where the folder would go stops even root
    assert advance(package, package / "__pycache__" / "cache") == 1
