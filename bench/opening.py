"""What each benchmark starts from."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from rvvtune.generator.errors import UserError
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.config import Config
from rvvtune.tuning.console import warn
from rvvtune.tuning.project import Project


@contextmanager
def open_backends(config: Config) -> Iterator[Backends]:
    """A mistake ends the benchmark with its message."""
    try:
        with Backends(Project(config, warn)) as backends:
            yield backends
    except UserError as error:
        raise click.ClickException(str(error)) from None
