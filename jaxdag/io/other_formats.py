"""Names the formats that jaxdag does not read, and says what to save them as."""

import re

from jaxdag._errors import InputError

_UNPACK = "unpack it first"
_TABLE = "save the table as CSV"
_GRAPH = "save the graph as GraphML, DOT or an edge list"
_NETWORK = "save the network as BIF"
_EITHER = "save the graph or the table as CSV"
_WORKBOOK = "save it as .xlsx or CSV"

# The first bytes of each format.
_BINARY = (
    ((b"\x1f\x8b",), "a gzip archive, or an R data file", f"{_UNPACK}, or use R's write.csv"),
    ((b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"), "an archive", _UNPACK),
    ((b"PK\3\4",), "a ZIP archive, an .npz or an .ods file", f"{_UNPACK}, or {_WORKBOOK}"),
    ((b"\xd0\xcf\x11\xe0",), "an .xls or a password-protected workbook", _WORKBOOK),
    ((b"\x93NUMPY",), "a NumPy .npy file", "save it with numpy.savetxt"),
    ((b"\x80\2", b"\x80\3", b"\x80\4", b"\x80\5"), "a pickle", "load it, and pass the object"),
    ((b"RDX2\n", b"RDX3\n", b"X\n\0\0\0"), "an R data file", "save it with R's write.csv"),
    ((b"ARROW1\0", b"FEA1\0"), "an Arrow or Feather file", "save it as Parquet or CSV"),
    ((b"\x89HDF",), "an HDF5 file", _TABLE),
    ((b"SQLite format 3\0",), "an SQLite database", _TABLE),
    ((b"MATLAB 5.0 MAT-file", b"MATLAB 7.3 MAT-file"), "a MATLAB file", _TABLE),
    ((b"$FL2@", b"$FL3@"), "an SPSS file", _TABLE),
    ((b"<stata_dta>",), "a Stata file", _TABLE),
    ((b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"{\\rtf"), "a document or a picture", _EITHER),
)

# A piece of text that spares small commands from compiling the pattern, and the start of a line.
_TEXT = (
    ("<bif", r".*<BIF\b", "XMLBIF", _NETWORK),
    ("<smile", r".*<smile\b", "GeNIe's XDSL", _NETWORK),
    ("<gexf", r".*<gexf\b", "GEXF", _GRAPH),
    ("<", r"<(!DOCTYPE html|html|table)[ >]", "HTML", _EITHER),
    ("<", r"\A<(\?xml|!DOCTYPE|!--|([\w:]+)[ >](?s:.*)</\2>)", "XML, but not GraphML", _GRAPH),
    ("{", r"net\s*\{|potential *\(.*\)\s*\{", "Hugin's NET format", _NETWORK),
    ("bnet ", r"bnet \S+ \{", "Netica's format", _NETWORK),
    ("belief", r'belief network "', "the DSC format", _NETWORK),
    ("bayes", r"\ABAYES\n\d+\n", "the UAI format", _NETWORK),
    ("*vertices", r"\*vertices +\d", "Pajek's format", _GRAPH),
    ("%%", r"%%MatrixMarket", "the Matrix Market format", _GRAPH),
    ("p ", r"p (edges?|col|sp|tw|max|min) \d+ \d+ *$", "the DIMACS format", _GRAPH),
    ("leda", r"LEDA\.GRAPH", "LEDA's format", _GRAPH),
    ("\n#\n", r"\A(\d+( .*)?\n)+#\n\d+ \d+", "the Trivial Graph Format", _GRAPH),
    ("nodedef>", r"nodedef>", "the GDF format", _GRAPH),
    ("--", r"(graph|flowchart) (?-i:TD|TB|BT|LR|RL) *(;|$)", "a Mermaid diagram", _GRAPH),
    ("@", r"@startuml", "a PlantUML diagram", _GRAPH),
    ("@", r"@relation\s", "Weka's ARFF", _TABLE),
    (":", r"\A(%YAML|--- *\n[\w-]+:)|[\w-]+: *\n +(- |[\w-]+:)", "YAML", _EITHER),
)


def refuse_other_binary(content: bytes) -> None:
    for signatures, name, advice in _BINARY:
        if content.startswith(signatures):
            raise _refusal(name, advice)


def refuse_other_text(text: str) -> None:
    start = text[:2048].lstrip()
    for piece, pattern, name, advice in _TEXT:
        if piece in start.lower() and re.search(f"(?im)^ *(?:{pattern})", start):
            raise _refusal(name, advice)


def _refusal(name: str, advice: str) -> InputError:
    return InputError(f"this is {name}, which jaxdag does not read; {advice}")
