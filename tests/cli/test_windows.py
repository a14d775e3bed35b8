"""What the command line does differently on Windows, so that it behaves as it does elsewhere."""

import os
import subprocess
import sys

import pytest

from tenfold.cli.flags import Flags
from tenfold.runtime.errors import InputError
from tenfold.tables.writing import write_rows
from tests.workflows.tables import classes

pytestmark = pytest.mark.skipif(os.name != "nt", reason="needs Windows")


def complaint(*arguments, folder):
    command = [sys.executable, "-m", "tenfold", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    assert done.returncode == 2
    return done.stderr


@pytest.mark.parametrize("name", ["Цена − 税.csv", "%OS%$OS.csv"])
def test_an_argument_reaches_a_redirected_message_as_it_was_typed(tmp_path, name):
    assert name in complaint("explore", name, folder=tmp_path)


@pytest.mark.parametrize(
    "word", ["C:\\data\\a.csv", "C:\\my data\\", "it's", 'say "a & b"', 'a\\"b', "x>1", ""]
)
def test_a_suggested_option_is_one_word_to_the_command_prompt(word):
    printing = f'"{sys.executable}" -c "import sys; print(sys.argv[1:])"'
    # The Command Prompt acts on its own marks, and leaves the splitting of words to the program.
    has_marks = any(mark in word for mark in "&>")
    printed = subprocess.check_output(f"{printing} {Flags().option('out', word)}", shell=has_marks)
    assert printed.decode().strip() == str(["--out", word])


def test_a_file_that_is_open_elsewhere_is_kept_and_the_user_is_told(tmp_path):
    path = tmp_path / "open.csv"
    path.write_text("old")
    with path.open(), pytest.raises(InputError, match="Close it if another program has it open"):
        write_rows(classes(), path, force=True)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]
