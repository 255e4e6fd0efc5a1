"""Stock images: a password login, Dropbear and BusyBox, with qemu-user as the core."""

import shlex
import signal
import subprocess
import time

import pytest
from small_server import PASSWORD, Terminal, serve
from support import RVVTUNE, clang, qemu, refusal, run, rvvtune, script, wait_until

pytestmark = pytest.mark.release

TUNE = ("tune", "--target", "generic", "--where", "lmul=1")


@pytest.fixture
def server():
    with serve() as started:
        yield started
        wait_until(lambda: not started.leftovers())


def core(before=""):
    return "--exec", f"{before}{shlex.join(qemu())} {{elf}}"


def assert_tuned(output):
    assert "lmul=1" in output
    assert " 0 rejected" in output


def test_a_password_is_asked_once_however_long_the_link_idles(server, project):
    # The first compiler to start after the probe has run takes over a minute.
    probed = server.home / "probed"
    pause = f"[ -e {probed} ] && mkdir {project}/paused 2>/dev/null && sleep 65"
    cc = script(project / "cc", f'{pause}\nexec {clang()[0]} "$@"')
    argv = (*TUNE, "--ssh", "stock", *core("touch probed; "), "--cc", str(cc))
    with Terminal(*argv, cwd=project, env=server.environment) as terminal:
        terminal.answer_prompt(PASSWORD)
        assert terminal.finish() == 0, terminal.text
    assert (project / "paused").exists()
    assert (terminal.text.count("password: "), server.logins()) == (1, 1)
    assert_tuned(terminal.text)


def test_a_dropped_link_asks_again_in_plain_sight(server, project):
    stall = 'case "{elf}" in *action=1*) mkdir stalled 2>/dev/null && sleep 100;; esac; '
    argv = (*TUNE, "--ssh", "stock", *core(stall))
    with Terminal(*argv, cwd=project, env=server.environment) as terminal:
        terminal.answer_prompt(PASSWORD)
        terminal.wait_for((server.home / "stalled").exists)
        server.link.cut()
        server.link.restore()
        terminal.answer_prompt(PASSWORD)
        assert terminal.finish() == 0, terminal.text
    assert "The link to stock dropped" in terminal.text
    assert_tuned(terminal.text)


def test_a_wrong_password_and_no_terminal_each_get_one_message(server, project):
    with Terminal("probe", "--ssh", "stock", cwd=project, env=server.environment) as terminal:
        for _ in range(3):
            terminal.answer_prompt("wrong")
        assert terminal.finish() == 1
    assert "rvvtune: cannot reach 'stock' by ssh: " in terminal.text
    argv = (RVVTUNE, "probe", "--ssh", "stock")
    done = run(*argv, cwd=project, env=server.environment, check=False, start_new_session=True)
    [message] = done.stderr.splitlines()
    assert "no terminal" in message
    assert "ssh-copy-id" in message


def test_a_wrapper_that_asks_on_the_terminal_is_not_left_stopped(server, project):
    argv = ("probe", *core("read -r password </dev/tty; "))
    with Terminal(*argv, cwd=project, env=server.environment) as terminal:
        assert terminal.finish() == 1
    assert "stopped to ask on the terminal" in terminal.text


def test_long_commands_and_the_boards_compiler_under_busybox(server, project):
    too_long = run("ssh", "keyed", ":" + " x" * 5000, env=server.environment, check=False)
    assert too_long.returncode == 255
    before = server.logins()
    filler = f": {'x' * 10_000} '\n\"$'\n"
    cc = ("--cc", f"{shlex.join(clang())} -fuse-ld=lld -DFILLER={'x' * 10_000}")
    options = ("--ssh", "keyed", "--compile-on", "target", *cc, *core(filler), "--jobs", "2")
    assert_tuned(rvvtune(*TUNE, *options, cwd=project, env=server.environment).stdout)
    assert server.logins() == before + 1


def test_limits_are_kept_and_nothing_stays_on_the_board(server, project):
    def command(*argv, call):
        return call(*argv, "--ssh", "keyed", cwd=project, env=server.environment)

    started = time.monotonic()
    assert "VLEN 256" in command("probe", *core("sleep 100 & "), call=rvvtune).stdout
    deaf = core("trap '' TERM; sleep 100; ")
    assert "no answer in 1 s" in command("probe", *deaf, "--queue-wait", "1", call=refusal)
    assert time.monotonic() - started < 80


def test_a_killed_tuner_leaves_neither_its_link_nor_its_programs(server, project):
    argv = [RVVTUNE, "probe", "--ssh", "keyed", *core("touch started; sleep 100; ")]
    with subprocess.Popen(argv, cwd=project, env=server.environment) as tuner:
        wait_until((server.home / "started").exists, 120)
        tuner.send_signal(signal.SIGKILL)
    wait_until(lambda: "Exit (owner)" in server.log.read_text())
