import io

import pytest

from jaxdag import TooLargeError
from jaxdag._runtime import memory
from jaxdag._runtime.files import read_file, replacing
from jaxdag.io import parse_poset


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path):
    (path := tmp_path / "result").write_text("old")
    path.chmod(0o600)
    (link := tmp_path / "link").symlink_to(path)
    with pytest.raises(KeyError), replacing(link) as file:
        file.write(b"half")
        raise KeyError
    assert (path.read_text(), len(list(tmp_path.iterdir()))) == ("old", 2)
    with replacing(link) as file:
        file.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == (
        "new",
        0o600,
        True,
    )


def test_input_that_would_not_fit_is_refused_early(monkeypatch):
    class Endless(io.RawIOBase):
        def read(self, size):
            return b"a,b\n" * (size // 4)

    monkeypatch.setattr(memory, "_usable_memory", lambda: 3e8)
    with pytest.raises(TooLargeError, match="reading 50 MB"):
        read_file(Endless())
    with pytest.raises(TooLargeError, match="0.32 GB"):
        parse_poset("a,b\n" * 2_000_000)
