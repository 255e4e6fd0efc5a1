"""Ctrl-C and closed pipes give no traceback."""

import os
import subprocess
import sys

import pytest
from support import RVVTUNE, run


def test_ctrl_c_while_the_commands_load():
    program = """if True:
        import signal, sys
        from rvvtune.tuning.commands.main import main
        assert "click" not in sys.modules
        def interrupt(event, arguments):
            if event == "import" and arguments[0] == "jinja2":
                signal.raise_signal(signal.SIGINT)
        sys.addaudithook(interrupt)
        main()
    """
    done = run(sys.executable, "-c", program, "list", check=False)
    assert (done.returncode, done.stderr.count("\n")) == (130, 1)
    assert done.stderr.startswith("rvvtune: interrupted")


def test_a_reader_that_has_gone(project):
    reader, writer = os.pipe()
    os.close(reader)
    argv = [RVVTUNE, "report", "--json", "--target", "generic", "--kernel", "f32_abs"]
    done = subprocess.run(argv, cwd=project, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize(
    ("redirection", "errors"), [(">&-", ""), (">/dev/full", "rvvtune: No space left on device\n")]
)
def test_output_that_goes_nowhere(project, redirection, errors):
    done = run("sh", "-c", f'"$0" list {redirection}', RVVTUNE, cwd=project, check=False)
    assert (done.stderr, done.returncode) == (errors, bool(errors))
