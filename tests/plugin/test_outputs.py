"""Where a command's output goes: files that exist already, closed streams and full disks."""

import os
import shutil
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import COMMAND

from pytest_k8s_sched import InputError
from pytest_k8s_sched._cli import main
from pytest_k8s_sched._cli.files import replacing


def write(file, text="new"):
    with replacing(file) as out:
        out.write(text)


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_file_keeps_its_mode_and_its_link(tmp_path, mode):
    (file := tmp_path / "file").write_text("old")
    file.chmod(mode)
    (link := tmp_path / "link").symlink_to(file.name)

    write(link)

    assert link.is_symlink()
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("new", mode)


def test_a_failure_spares_the_old_file(tmp_path):
    (file := tmp_path / "file").write_text("old")

    with pytest.raises(TypeError):
        write(file, b"no text")
    with pytest.raises(InputError, match="Is a directory"):
        write(tmp_path)

    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_pipe_or_device_is_written_to_and_stays(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        read = pool.submit(pipe.read_text)
        write(pipe)

    assert read.result() == "new"
    assert pipe.is_fifo()


def test_a_snapshot_never_replaces_what_it_logs_in_with(tmp_path, monkeypatch, capsys):
    (token := tmp_path / "token").write_text("secret")
    (config := tmp_path / "config").write_text("users: [{name: me, user: {tokenFile: token}}]")
    (link := tmp_path / "link").symlink_to(config)
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path / 'absent'}:{config}")
    monkeypatch.setattr("pytest_k8s_sched._cli.interrupt_on_sigterm", lambda: None)

    for file in (config, link, token):
        assert main(["snapshot", "-o", str(file)]) == 2
        assert "it is the kubeconfig" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("redirection", "cause"), [(">&-", "Bad file descriptor"), (">/dev/full", "No space left")]
)
def test_output_that_is_lost_is_an_error_and_no_finding(host, redirection, cause):
    words = [*COMMAND, "snapshot", "--kubeconfig", host.kubeconfig]
    done = subprocess.run(
        ["sh", "-c", f'"$@" {redirection}', "sh", *words], capture_output=True, text=True
    )

    assert done.returncode == 3
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
    assert "Exception" not in done.stderr


def test_a_reader_that_has_left_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "install"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)

    assert (done.returncode, done.stderr) == (141, b"")


def test_a_full_temporary_folder_is_named(tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        pytest.skip("needs permission to mount a small file system, in a namespace")
    script = 'mount -t tmpfs -o size=20m none "$TMPDIR" && exec "$@"'
    short = tmp_path.parents[1] / f"full-{os.getpid()}"  # it holds sockets
    short.mkdir()

    done = subprocess.run(
        [*private, "sh", "-c", script, "sh", *COMMAND, "up"],
        env=os.environ | {"TMPDIR": str(short)},
        capture_output=True,
        text=True,
        timeout=120,
    )

    assert done.returncode == 3
    assert f"The temporary folder {short} is full" in done.stderr
