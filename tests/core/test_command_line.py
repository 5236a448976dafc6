"""How words become a command's arguments, and how tables are printed."""

from pathlib import Path
from typing import Annotated

import pytest

from tubelab.core.cli.commands import Argument, Option, command_of
from tubelab.core.cli.terminal import show
from tubelab.core.formats.registry import writable_formats
from tubelab.core.methods.registry import METHODS
from tubelab.core.metrics.registry import METRICS
from tubelab.core.report.tables import Table
from tubelab.main import COMMANDS, main


def arguments_from(*words):
    found = {}

    def command(
        paths: Annotated[list[Path], Argument(help="")],
        frame_offset: Annotated[int | None, Option()] = None,
        people: Annotated[list[str] | None, Option("--annotator")] = None,
        jobs: Annotated[int, Option(min=1, envvar="JOBS_OF_A_TEST")] = 3,
        resize: Annotated[bool, Option("--resize")] = False,
        window: Annotated[bool, Option()] = True,
    ):
        found.update(paths=paths, offset=frame_offset, people=people, jobs=jobs, resize=resize, window=window)

    command_of("command", command).main(words, standalone_mode=False)
    return found


def test_what_is_not_given_has_its_default():
    expected = {"paths": [Path("a")], "offset": None, "people": None, "jobs": 3, "resize": False, "window": True}
    assert arguments_from("a") == expected


def test_options_may_stand_between_the_arguments(monkeypatch):
    monkeypatch.setenv("JOBS_OF_A_TEST", "5")
    found = arguments_from(*"a --frame-offset -1 --annotator x b --annotator=y --resize --no-window".split())  # noqa: SIM905
    paths = [Path("a"), Path("b")]
    assert found == {"paths": paths, "offset": -1, "people": ["x", "y"], "jobs": 5, "resize": True, "window": False}


def outcome_of(capsys, *words):
    with pytest.raises(SystemExit) as stopped:
        main(words)
    return stopped.value.code, "".join("".join(capsys.readouterr()).split())


@pytest.mark.parametrize(
    ("words", "cause"),
    [("evaluate a", "RESULT"), ("evaluate a b --jobs 0", "--jobs"), ("segment a --out b", "--method")],
)
def test_wrong_words_exit_with_2_and_name_the_cause(capsys, words, cause):
    code, text = outcome_of(capsys, *words.split())
    assert code == 2
    assert cause in text.partition("Error")[2]


@pytest.mark.parametrize("command", COMMANDS.functions)
def test_every_command_has_help(capsys, command):
    code, text = outcome_of(capsys, command, "--help")
    assert code == 0
    assert text.startswith(f"Usage:tubelab{command}")


def test_the_help_lists_what_the_registries_hold(capsys):
    for command, names in {"segment": METHODS, "evaluate": METRICS, "export": writable_formats()}.items():
        assert ",".join(names) in outcome_of(capsys, command, "--help")[1]


def test_a_table_lines_up_wide_letters_and_prints_no_control_codes(capsys):
    show(Table(["Video", "J"], [["犬と猫", 0.5], ["a\x1b[2Jb", None]]))
    lines = capsys.readouterr().out.splitlines()
    assert lines == [" Video        J ", "─" * 16, " 犬と猫   0.500 ", " a [2Jb       – "]
