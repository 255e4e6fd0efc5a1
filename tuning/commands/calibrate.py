"""rvvtune calibrate"""

import click


@click.command("calibrate")
def calibrate_command() -> None:
    raise NotImplementedError
