import pytest

from tieout.documents import files
from tieout.documents.toml_text import TomlDocument
from tieout.environment import secrets
from tieout.errors import InputError, UnavailableError
from tieout.values import durations


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "out"
    path.write_text("old")
    with pytest.raises(RuntimeError), files.write_atomically(path) as stream:
        stream.write(b"new")
        raise RuntimeError
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out", "old")]


def test_files_that_cannot_be_used_are_named(tmp_path):
    with pytest.raises(InputError, match="cannot be read: is a directory"):
        files.read_bytes(tmp_path)
    with (
        pytest.raises(InputError, match="out: cannot be written"),
        files.write_atomically(tmp_path / "no/out"),
    ):
        pass


def test_toml_knows_the_line_of_each_setting():
    text = 'a = """\nb = 1\n"""\n[[rule]]\nid = [\n 1, # ]\n]\n[[rule]]\n"x.y" = 2\n'
    document = TomlDocument(text, "t.toml")
    assert [document.line(*steps) for steps in [("a",), ("rule", 0, "id"), ("rule", 1, "x.y")]] == [1, 5, 9]


@pytest.mark.parametrize(
    "text", ["a" + ".a" * 50_000 + " = 1", "a = " + "[" * 5000, "a = 1e999999999", "a = nan"], ids=len
)
def test_toml_past_the_limits_is_refused(text):
    with pytest.raises(InputError, match=r"^t\.toml: "):
        TomlDocument(text, "t.toml")


def test_lengths_of_time():
    assert [durations.seconds(text) for text in (90, "90", "1.5m", "90 Seconds", "90000ms")] == [90] * 5


def test_secrets_are_filled_in_and_kept_out_of_messages(monkeypatch):
    monkeypatch.setenv("PASSWORD", "p@ss/word")
    url = "postgresql://me:${PASSWORD}@db/books"
    assert secrets.expand(url) == "postgresql://me:p%40ss%2Fword@db/books"
    assert secrets.conceal("bad p@ss/word or p%40ss%2Fword", url) == "bad ${PASSWORD} or ${PASSWORD}"
    assert secrets.conceal("bad hunter2", "postgresql://me:hunter2@db/books") == "bad ***"
    monkeypatch.delenv("PASSWORD")
    with pytest.raises(UnavailableError, match="PASSWORD is not set"):
        secrets.expand(url)
