import bz2
import gzip
import lzma

import pytest

from jaxdag import InputError, TooLargeError, io
from jaxdag._runtime import files, memory


@pytest.mark.parametrize("library", [gzip, bz2, lzma])
def test_every_reader_unpacks(library, tmp_path, monkeypatch):
    def packed(text):
        (path := tmp_path / "file").write_bytes(library.compress(text.encode()))
        return path

    monkeypatch.setattr(files, "_BYTES_PER_READ", 16)
    assert io.read_poset(packed("a,b\nb,c\n")).labels == ("a", "b", "c")
    assert io.read_graph(packed("a -- b")).undirected == (("a", "b"),)
    assert len(io.read_table(packed("x,y\n" + "0,1\n1,1\n" * 50))) == 100
    assert io.read_scores(packed("1\na 1\n-2.5 0\n")).local("a") == -2.5

    path = packed("a,b\n" * 100)
    path.write_bytes(path.read_bytes()[:-6])
    with pytest.raises(InputError, match="damaged or cut short"):
        io.read_graph(path)


def test_a_file_that_unpacks_to_too_much_is_refused(tmp_path, monkeypatch):
    (path := tmp_path / "file.gz").write_bytes(gzip.compress(b"a,b\n" * 10**7, 1))
    monkeypatch.setattr(memory, "_usable_memory", lambda: 1e8)
    with pytest.raises(TooLargeError, match="reading 34 MB"):
        io.read_graph(path)
