"""Fixtures for the tests that run on Debian 13's tools and on an emulated board."""

from collections.abc import Iterator

import pytest
from board import Board, boot
from debian13 import Debian13, set_up

OLDER_COMPILERS = ("clang-19", "gcc-13", "riscv64-linux-gnu-gcc")  # the last is Debian 12's GCC 12


def pytest_itemcollected(item):
    """Any test whose `compiler` is an older one is left to ./run test-release."""
    if hasattr(item, "callspec") and item.callspec.params.get("compiler") in OLDER_COMPILERS:
        item.add_marker(pytest.mark.release)


@pytest.fixture(scope="session")
def debian13(request) -> Debian13:
    return set_up(is_whole=any(x.get_closest_marker("release") for x in request.session.items))


@pytest.fixture(scope="session")
def board(debian13: Debian13) -> Iterator[Board]:
    """One board for all tests: a test that cuts its link must restore it."""
    with boot(debian13) as booted:
        yield booted
