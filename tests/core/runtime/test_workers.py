import os
import queue
import signal
import subprocess
import sys
import textwrap
import threading
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.systems import local_cluster
from tubelab.core.errors import InputError
from tubelab.core.runtime import warm
from tubelab.core.runtime.executors import open_executor, run_all, run_with_help, worker_count
from tubelab.core.runtime.hosting import HostedObject
from tubelab.core.runtime.jobs import run_in_process, stream_from_process
from tubelab.core.runtime.progress import Cancelled

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals")


@pytest.fixture(autouse=True)
def no_worker_stays():
    yield
    warm.WARM_WORKERS.let_cool()


def has_ended(pid, seconds=10):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.02)
    return False


def in_a_job(work):
    return run_in_process(work)


def in_a_pool(work):
    with open_executor(2) as executor:
        return dict(run_all(work, [0, 1], executor))[0]


def in_a_hosted_object(work):
    class Host:
        def run(self, work):
            return work(None)

    answers = queue.SimpleQueue()
    with closing(HostedObject(Host)) as hosted:
        hosted.call("run", (work,), lambda *answer: answers.put(answer))
        kind, content = answers.get(timeout=30)
    if kind == "failed":
        raise content
    return content


everywhere = pytest.mark.parametrize("elsewhere", [in_a_job, in_a_pool, in_a_hosted_object])


@everywhere
def test_work_runs_in_another_process_and_may_print(elsewhere, capfd):
    assert elsewhere(lambda _: print("noise") or os.getpid()) != os.getpid()
    printed = capfd.readouterr()
    assert printed.out == ""
    assert "noise" in printed.err


@everywhere
def test_a_killed_worker_gives_one_line_and_the_next_job_runs(elsewhere):
    with pytest.raises(InputError, match=r"^A background process stopped.*memory\.$"):
        elsewhere(lambda _: psutil.Process().kill())
    assert elsewhere(lambda _: 7) == 7


@everywhere
def test_what_cannot_be_pickled_is_an_error(elsewhere):
    class Unreadable:
        def __reduce__(self):
            return int, ("no number",)

    lock, unreadable = threading.Lock(), Unreadable()
    for work, message in [
        (lambda _: lock, "The work cannot be sent.*lock"),
        (lambda _: threading.Lock(), "The result cannot be sent.*lock"),
        (lambda _: unreadable, "The work cannot be rebuilt.*no number"),
        (lambda _: Unreadable(), "The result cannot be rebuilt.*no number"),
    ]:
        with pytest.raises(InputError, match=message):
            elsewhere(work)


@everywhere
def test_errors_keep_their_type_and_say_where_they_arose(elsewhere):
    class Awkward(Exception):
        def __init__(self):
            super().__init__(threading.Lock())

    def raising(make):
        def fail(_):
            raise make()

        return fail

    with pytest.raises(KeyError) as caught:
        elsewhere(raising(KeyError))
    assert "in fail" in caught.value.__notes__[0]
    with pytest.raises(RuntimeError, match="Awkward"):
        elsewhere(raising(Awkward))
    with pytest.raises(InputError, match="out of memory"):
        elsewhere(raising(MemoryError))


def test_a_pool_replaces_a_dead_worker():
    with open_executor(2) as executor:
        for future in [executor.submit(os._exit, 1) for _ in range(2)]:
            assert isinstance(future.exception(), InputError)
        assert dict(run_all(abs, [-1, -2, -3], executor)) == {0: 1, 1: 2, 2: 3}


def test_leaving_a_pool_does_not_wait_for_its_tasks():
    with open_executor(2) as executor:
        slow = executor.submit(time.sleep, 600)
        pid = executor.submit(os.getpid).result()
    assert isinstance(slow.exception(0), InputError)
    assert has_ended(pid)


def test_windows_gets_at_most_61_workers(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    assert worker_count(128) == 128
    monkeypatch.setattr(sys, "platform", "win32")
    assert worker_count(128) == 61


def test_a_stream_reports_progress_and_does_not_run_far_ahead(tmp_path):
    def count(progress):
        for step in range(200):
            progress(step + 1, 200)
            (tmp_path / str(step)).touch()
            yield bytes([step]) * 100_000

    reports = []
    stream = stream_from_process(count, lambda *steps: reports.append(steps))
    assert next(stream)[0] == 0
    time.sleep(0.3)
    assert len(list(tmp_path.iterdir())) < 40
    assert [item[0] for item in stream] == list(range(1, 200))
    assert reports[-1] == (200, 200)


def test_cancelled_work_tidies_up_even_if_it_never_reports(tmp_path):
    def work(_):
        try:
            (tmp_path / "unfinished").touch()
            while True:
                time.sleep(0.01)
        finally:
            (tmp_path / "unfinished").unlink()

    def progress(*_):
        if (tmp_path / "unfinished").exists():
            raise Cancelled

    with pytest.raises(Cancelled):
        run_in_process(work, progress)
    assert not (tmp_path / "unfinished").exists()


def test_a_warm_worker_is_reused_in_the_present_folder_and_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("TUBELAB_OLD", "1")
    first = run_in_process(lambda _: os.getpid())
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TUBELAB_OLD")
    monkeypatch.setenv("TUBELAB_NEW", "2")
    found = run_in_process(lambda _: (os.getpid(), Path.cwd(), os.getenv("TUBELAB_OLD"), os.getenv("TUBELAB_NEW")))
    assert found == (first, tmp_path.resolve(), None, "2")


def test_a_waiting_worker_has_loaded_its_modules():
    warm.WARM_WORKERS.keep_warm(["colorsys"])
    time.sleep(0.2)
    assert run_in_process(lambda _: "colorsys" in sys.modules)


def test_a_finished_job_s_memory_is_returned(monkeypatch):
    def hoard(_):
        sys.hoard = b"x" * (250 << 20)
        return os.getpid()

    assert has_ended(run_in_process(hoard), 1)
    monkeypatch.setattr(warm, "_LINGER_SECONDS", 0.1)
    assert has_ended(run_in_process(lambda _: os.getpid()))


def test_a_hosted_object_keeps_state_skips_replaced_calls_and_works_between_calls(tmp_path):
    class Counter:
        total = 0

        def wait(self):
            while not (tmp_path / "go").exists():
                time.sleep(0.01)

        def add(self, amount):
            self.total += amount
            return self.total

        def work_between_calls(self):
            yield self.total
            while True:
                yield time.sleep(0.001)

    answers, news = queue.SimpleQueue(), queue.SimpleQueue()
    with closing(HostedObject(Counter, lambda kind, content: news.put(content))) as hosted:
        hosted.call("wait", (), lambda *_: None)
        for amount, replace in [(1, False), (10, True), (100, True)]:
            hosted.call("add", (amount,), lambda kind, content: answers.put(content), replace=replace)
        assert isinstance(answers.get(timeout=30), Cancelled)
        (tmp_path / "go").touch()
        assert [answers.get(timeout=30) for _ in range(2)] == [1, 101]
        assert next(total for total in iter(lambda: news.get(timeout=30), None) if total) == 101


def launch(tmp_path, script):
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    return subprocess.Popen([sys.executable, tmp_path / "script.py"], stdout=subprocess.PIPE, text=True)


def test_a_script_without_a_guard_runs_once_and_its_classes_travel(tmp_path):
    script = f"""
        from tubelab.core.runtime.executors import open_executor, run_all
        print("ran", file=open({str(tmp_path / "runs")!r}, "a"), flush=True)
        class Box:
            def __init__(self, side): self.area = side * side
        with open_executor(2) as executor:
            print(sorted(box.area for _, box in run_all(Box, [1, 2, 3], executor) if isinstance(box, Box)))
    """
    assert launch(tmp_path, script).communicate(timeout=60)[0] == "[1, 4, 9]\n"
    assert (tmp_path / "runs").read_text() == "ran\n"


@posix
@pytest.mark.parametrize(
    ("ending", "forks"), [("SIGINT", False), ("SIGTERM", False), ("SIGKILL", False), ("SIGKILL", True)]
)
def test_workers_end_with_their_parent(tmp_path, ending, forks):
    script = f"""
        import os, signal, time
        from tubelab.core.runtime.executors import open_executor
        from tubelab.core.runtime.jobs import run_in_process
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def spin():
            os.mkdir({str(tmp_path / "busy")!r})
            while True: time.sleep(0.01)
        run_in_process(lambda _: None)
        with open_executor(2) as executor:
            executor.submit(spin)
            executor.submit(int).result()
            while not os.path.exists({str(tmp_path / "busy")!r}): time.sleep(0.01)
            fork = os.fork() if {forks} else -1
            if fork:
                print(fork, flush=True)
            for _ in range(600): time.sleep(0.1)  # a signal just before a sleep is handled only after it
    """
    with launch(tmp_path, script) as parent:
        fork = int(parent.stdout.readline())
        workers = [child.pid for child in psutil.Process(parent.pid).children() if child.pid != fork]
        parent.send_signal(getattr(signal, ending))
        left = [pid for pid in workers if not has_ended(pid)]
        if forks:
            os.kill(fork, signal.SIGKILL)
    assert len(workers) == 3
    assert left == []


def test_a_cluster_gives_the_same_results_and_errors():
    with (
        local_cluster(processes=False, protocol="tcp") as cluster,
        open_executor(scheduler=cluster.scheduler_address) as executor,
    ):
        assert dict(run_all(abs, [-1, -2], executor)) == {0: 1, 1: 2}
        with pytest.raises(InputError, match="The result cannot be sent"):
            dict(run_all(lambda _: threading.Lock(), [0], executor))


def test_a_small_job_starts_no_worker():
    with open_executor(2) as pool:
        assert dict(run_with_help(lambda _: os.getpid(), range(5), pool)) == dict.fromkeys(range(5), os.getpid())


@pytest.mark.parametrize("dies", [False, True])
def test_a_worker_joins_a_job_that_lasts(tmp_path, dies):
    here, mark = os.getpid(), tmp_path / "helped"

    def work(task):
        if os.getpid() != here:
            mark.touch()
            return os._exit(1) if dies else "worker"
        deadline = time.monotonic() + 60
        while not mark.exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        return "here"

    with open_executor(2) as pool:
        if dies:
            with pytest.raises(InputError, match="stopped"):
                dict(run_with_help(work, [0, 1], pool))
        else:
            assert dict(run_with_help(work, [0, 1], pool)) == {0: "here", 1: "worker"}


def test_a_worker_starts_while_opencv_has_put_its_own_folder_on_the_path(monkeypatch):
    import cv2

    monkeypatch.setattr(sys, "path", [str(Path(cv2.__file__).parent), *sys.path])
    assert sys.path[0] not in run_in_process(lambda _: __import__("sys").path)
