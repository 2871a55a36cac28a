"""From a stream to the summary of all its rows."""

from dataclasses import dataclass

from efakit.data.dataset import Dataset
from efakit.data.streaming.stream import Stream
from efakit.moments.summary import Summary


@dataclass(frozen=True)
class Summariser:
    method: str
    missing: str

    def __call__(self, chunk: Dataset) -> Summary:
        return Summary.of(chunk, self.method, self.missing)


DEFAULT_SUMMARY = Summariser("auto", "pairwise")


def summarise(stream: Stream, method: str, missing: str) -> Summary:
    missing = "listwise" if missing == "listwise" else "pairwise"
    summary: Summary = stream.reduced(Summariser(method, missing))
    return summary
