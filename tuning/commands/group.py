"""The commands that rvvtune has."""

import click

from rvvtune.tuning.commands.calibrate import calibrate_command
from rvvtune.tuning.commands.compile import compile_command
from rvvtune.tuning.commands.emit import emit_command
from rvvtune.tuning.commands.explain import explain_command
from rvvtune.tuning.commands.list import list_command
from rvvtune.tuning.commands.new import new_command
from rvvtune.tuning.commands.probe import probe_command
from rvvtune.tuning.commands.report import report_command
from rvvtune.tuning.commands.share import share_command
from rvvtune.tuning.commands.tune import tune_command
from rvvtune.tuning.commands.verify import verify_command


@click.group(
    commands=[
        list_command,
        new_command,
        probe_command,
        calibrate_command,
        tune_command,
        share_command,
        emit_command,
        compile_command,
        verify_command,
        report_command,
        explain_command,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="rvvtune")
def rvvtune() -> None:
    """Tune RISC-V Vector kernels, and emit the winners as plain C."""
