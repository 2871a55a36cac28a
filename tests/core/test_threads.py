from threading import Event

import pytest

from efakit.core.threads import thread_map


@pytest.mark.parametrize("slow", [0, 1])
def test_the_earliest_task_gives_the_error(monkeypatch, slow):
    monkeypatch.setenv("EFAKIT_NUM_THREADS", "2")
    other_failed = Event()

    def fail(task):
        if task == slow:
            other_failed.wait(5)
        other_failed.set()
        raise ValueError(task)

    with pytest.raises(ValueError, match=r"^0$"):
        thread_map(fail, [0, 1])
