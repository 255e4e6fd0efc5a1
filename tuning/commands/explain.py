"""rvvtune explain"""

import click


@click.command("explain")
def explain_command() -> None:
    raise NotImplementedError
