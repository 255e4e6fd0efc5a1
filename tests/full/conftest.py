"""Fixtures for the tests that rehearse on Debian 13 and on an emulated board."""

from collections.abc import Iterator

import pytest
from board import Board, boot
from debian13 import Debian13, set_up


@pytest.fixture(scope="session")
def debian13() -> Debian13:
    return set_up()


@pytest.fixture(scope="session")
def board(debian13: Debian13) -> Iterator[Board]:
    """One board for all tests: a test that cuts its link must restore it."""
    with boot(debian13) as booted:
        yield booted
