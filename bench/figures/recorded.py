"""Peers' figures by our cycle model. docs/performance.md says how peers.csv was recorded."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

XNNPACK, GGML = "XNNPACK", "ggml"


@dataclass(frozen=True)
class Record:
    kernel: str  # ours that does the same
    workload: str
    peer: str
    cost: float  # cycles for each element or MAC


@cache
def records(target: str) -> list[Record]:
    with Path(__file__).with_name("peers.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row[target]]
    return [Record(x["kernel"], x["workload"], x["peer"], _cost(x, target)) for x in rows]


def _cost(row: dict[str, str], target: str) -> float:
    figure = float(row[target])
    return 1 / figure if row["unit"] == "MACs/cycle" else figure


def records_of(peer: str, kernel: str, target: str) -> list[Record]:
    return [x for x in records(target) if (x.peer, x.kernel) == (peer, kernel)]
