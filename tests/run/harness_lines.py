"""The harness's side of its lines, for tests that stand in for it."""

import zlib


def sealed(answer):
    """The line that `report` in bench/job.c prints."""
    body = f"{answer.job} {answer.kind} {answer.text}".encode()
    return b"rvvtune1 %s #%08x" % (body, zlib.adler32(body))
