"""Why a compiler failed, and whether that was the fault of the source or of the machine."""

import errno
import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from rvvtune.tuning.run.processes import last_line

# With less than this free, a compiler may be unable even to say so.
_LEAST_ROOM = 1 << 20
_NO_ROOM = "|".join(map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)))
_MACHINE_FAULTS = {
    f"{_NO_ROOM}|quota exceeded|File size limit": "make room for the work folder and in TMPDIR",
    r"\bKilled\b|out of memory|memory exhausted|Cannot allocate memory|bad_alloc|[Cc]an.?.?t fork"
    r"|Resource temporarily unavailable": "it may lack memory, so try --jobs 1",
    "Read-only file system|Input/output error|Too many open files|Permission denied"
    "|error while loading shared libraries": "mend that, and run again",
}
_SOURCE_LINE = re.compile(r" *\d* \|")
_COMPLAINT = re.compile(r"error|undefined reference|multiple definition|cannot find")
_NO_LIBRARY = re.compile(r"(cannot find|cannot open|find library) (\S*crt\w+\.o|-l(c|m|gcc\w*)\b)")
_HALF_ROUTINE = re.compile(r"undefined .*__(extendhf|trunc.fhf|gnu_[fh]2[fh])")
_NO_EXTENSION = re.compile(r"requires .*(extension|ISA)|needs target feature")
_DRIVER_SUMMARY = re.compile(r"linker command failed|ld returned \d+ exit status")


@dataclass(frozen=True)
class Failure:
    log: str

    @property
    def cause(self) -> str:
        lines = [x for x in self.log.splitlines() if not _DRIVER_SUMMARY.search(x)]
        complaints = [x for x in lines if _COMPLAINT.search(x) and not _SOURCE_LINE.match(x)]
        # A warning may hold the word too, in a name or a path.
        errors = [x for x in complaints if "error:" in x]
        return last_line((errors or complaints or ["\n".join(lines)])[0])


def machine_fault(log: str, local_folder: Path | None) -> str:
    """The cause and cure of a failure that no source is to be blamed for, if it is one."""
    for pattern, cure in _MACHINE_FAULTS.items():
        for line in log.splitlines():
            if re.search(pattern, line) and not _SOURCE_LINE.match(line):
                return f"{last_line(line)}; {cure}"
    for folder in (local_folder, tempfile.gettempdir()) if local_folder else ():
        if shutil.disk_usage(folder).free < _LEAST_ROOM:
            return f"{folder}: {os.strerror(errno.ENOSPC)}; make room there"
    return "" if log.strip() else "the compiler failed without a message; is the disk full?"


def link_cure(log: str, is_native: bool) -> str:
    if _NO_LIBRARY.search(log):
        packages = "libc6-dev" if is_native else "gcc-riscv64-linux-gnu libc6-dev-riscv64-cross"
        return f"; install a static riscv64 C library (Debian: apt install {packages})"
    if _HALF_ROUTINE.search(log):
        return (
            "; C that computes with _Float16 must be marked RVVK_ZVFH, as an f16 kernel's "
            "{{ attribute }} does. Elsewhere, keep it as rvvk_f16, and use rvvk_half_to_float"
        )
    return ""


def compile_cure(cause: str) -> str:
    is_unmarked = _NO_EXTENSION.search(cause)
    return "; a helper that uses vectors must be marked with `attribute`" if is_unmarked else ""
