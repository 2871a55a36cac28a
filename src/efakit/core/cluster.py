"""The user's Dask cluster, which joblib's active backend stands for."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from efakit.core.errors import EfakitError

_CONNECT_SECONDS = 5


def active_client() -> Any:
    """The Client behind `joblib.parallel_config(backend="dask")`, or None."""
    if "distributed" not in sys.modules:
        return None
    from joblib.parallel import get_active_backend

    return getattr(get_active_backend()[0], "client", None)


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Send draws and large files to the scheduler at `address`, if there is one."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise EfakitError(
            "--scheduler needs Dask, which is not installed. Run: pip install 'dask[complete]'"
        ) from None
    from joblib import parallel_config

    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise EfakitError(
            f"Cannot reach a Dask scheduler at {address!r}: {str(error).rstrip('.')}. Check that "
            "it is running, and that the address is like tcp://HOST:8786."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise EfakitError(
                f"The Dask scheduler at {address} has no workers. Start some with: dask worker "
                f"{address}"
            ) from None
        with parallel_config(backend="dask"):
            yield
