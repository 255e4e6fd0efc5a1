"""The harness's lines. Only those that are whole and well formed become answers."""

import re
import zlib
from dataclasses import dataclass

_COUNT = r"[0-9]{1,20}"
_FIELD = rf"[a-z0-9_]+={_COUNT}"
_TEXTS = {
    "pass": rf"{_COUNT} (?:[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?|inf)(?: .*)?",
    "time": rf"(?!0){_COUNT}(?: {_COUNT}){{4}}",
    "traced": "",
    "recorded": "",
    "started": "",
    "counted": rf"{_COUNT} {_COUNT}(?: .*)?",
    "wrong": ".*",
    "crash": ".*",
    "setup": ".*",
}
# A console or a wrapper may put its own text before a line, after it, or in the middle.
_SEALED = re.compile(rb"rvvtune1 ([0-9]{1,9} .{1,2000}) #([0-9a-f]{8})")
# The probe's lines have no checksum.
_CORE = re.compile(rf"rvvtune1 ([0-9]{{1,9}}) core ({_FIELD}(?: {_FIELD})*)(?![0-9])[^=]*$")
_SYSTEM = re.compile(rb"rvvtune1 0 (kernel|emulator) ([ -~]{1,200})")
_CORE_KEYS = {
    "mvendorid",
    "marchid",
    "mimpid",
    "reachable",
    "vlen",
    "hwprobe",
    "l1d_kib",
    "l2_kib",
    "khz",
}


@dataclass(frozen=True)
class Answer:
    job: int
    kind: str
    text: str


def parse_answer(line: bytes) -> Answer | None:
    if match := _CORE.search(line.decode(errors="replace")):
        keys = {field.partition("=")[0] for field in match[2].split()}
        return Answer(int(match[1]), "core", match[2]) if keys >= _CORE_KEYS else None
    if system := _SYSTEM.search(line):
        return Answer(0, system[1].decode(), system[2].decode().strip())
    seal = _SEALED.search(line)
    if not seal or zlib.adler32(seal[1]) != int(seal[2], 16):
        return None
    job, kind, text = (seal[1].decode(errors="replace") + " ").split(" ", 2)
    is_valid = kind in _TEXTS and re.fullmatch(_TEXTS[kind], text.strip())
    return Answer(int(job), kind, text.strip()) if is_valid else None


def resembles_answer(line: bytes) -> bool:
    return bool(re.search(rb"rvvtune1| #[0-9a-f]{8}| mimpid=", line))
