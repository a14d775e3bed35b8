"""Which file of a zip archive is read."""

import zipfile

import pytest

from tenfold import InputError, read_table


def zipped(folder, *names):
    """Each member holds its position among `names`."""
    with zipfile.ZipFile(folder / "a.zip", "w") as archive:
        for position, name in enumerate(names):
            archive.writestr(name, f"a,b\n{position},x\n")
    return folder / "a.zip"


@pytest.mark.parametrize(
    "names", [["./x.csv"], ["../x.csv", "./.DS_Store"], ["x.txt", "README.txt", "x.names"]], ids=str
)
def test_the_only_table_is_read(tmp_path, names):
    assert read_table(zipped(tmp_path, *names)).item(0, 0) == 0


@pytest.mark.parametrize("name", ["data.txt", "./data.txt", "licenses.csv"])
def test_neither_of_two_possible_tables_is_guessed(tmp_path, name):
    path = zipped(tmp_path, "codebook.csv", name)
    with pytest.raises(InputError, match="sheet="):
        read_table(path)
    assert read_table(path, sheet=name).item(0, 0) == 1


def test_a_name_that_matches_nothing_is_refused(tmp_path):
    with pytest.raises(InputError, match="sheet="):
        read_table(zipped(tmp_path, "train.csv"), sheet="test")
