"""Finished checks and measurements, kept as they arrive, so that a rerun continues."""

import json
import sqlite3
import threading
from pathlib import Path
from typing import Any


class Store:
    def __init__(self, folder: Path, fresh: bool = False) -> None:
        """With `fresh`, only what this run has stored is found."""
        folder.mkdir(parents=True, exist_ok=True)
        self._own: set[str] | None = set() if fresh else None
        self._lock = threading.Lock()
        self._database = sqlite3.connect(
            folder / "measurements.sqlite", timeout=600, check_same_thread=False
        )
        self._database.execute("PRAGMA synchronous = OFF")
        self._database.execute("CREATE TABLE IF NOT EXISTS kept (key TEXT PRIMARY KEY, value TEXT)")

    def get(self, key: str) -> Any:
        if self._own is not None and key not in self._own:
            return None
        with self._lock:
            row = self._database.execute("SELECT value FROM kept WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, values: dict[str, Any]) -> None:
        rows = [(key, json.dumps(value)) for key, value in values.items()]
        with self._lock, self._database:
            self._database.executemany("REPLACE INTO kept VALUES (?, ?)", rows)
            if self._own is not None:
                self._own.update(values)
