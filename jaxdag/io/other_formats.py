"""Names the formats that jaxdag does not read, and says what to save them as."""

import re

from jaxdag._errors import InputError

_UNPACK = "unpack it first"
_TABLE = "save the table as CSV"
_GRAPH = "save the graph as GraphML, DOT or an edge list"
_NETWORK = "save the network as BIF"
_EITHER = "save the graph or the table as CSV"

_BINARY = (
    (rb"\x1f\x8b", "a gzip archive, or an R data file", f"{_UNPACK}, or use R's write.csv"),
    (rb"BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf", "a compressed archive", _UNPACK),
    (rb"PK\x03\x04.{26}mimetype", "an OpenDocument file", "save it as .xlsx or CSV"),
    (rb"PK\x03\x04.{26}[^\0]{1,80}\.npy", "a NumPy .npz file", "save it with numpy.savetxt"),
    (rb"PK\x03\x04", "a ZIP archive that holds no .xlsx workbook", f"{_UNPACK}, or {_TABLE}"),
    (rb"\xd0\xcf\x11\xe0", "an .xls or a password-protected workbook", "save it as .xlsx or CSV"),
    (rb"\x93NUMPY", "a NumPy .npy file", "save it with numpy.savetxt"),
    (rb"\x80[\x02-\x05]", "a Python pickle", "load it in Python, and pass the object"),
    (rb"RD[AX][23]\n|X\n\0\0\0", "an R data file", "save it with R's write.csv"),
    (rb"ARROW1|FEA1", "an Arrow or Feather file", "save it as Parquet or CSV"),
    (rb"\x89HDF", "an HDF5 file", _TABLE),
    (rb"SQLite format 3\0", "an SQLite database", _TABLE),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", _TABLE),
    (rb"\$FL[23]@", "an SPSS file", _TABLE),
    (rb"<stata_dta>", "a Stata file", _TABLE),
    (rb"%PDF-|\x89PNG|\xff\xd8\xff|\{\\rtf", "a document or a picture", _EITHER),
)

# Each pattern matches at the start of a line.
_TEXT = (
    (r"\s*(<\?xml[^>]*>)?\s*<(BIF|!DOCTYPE BIF)\b", "XMLBIF", _NETWORK),
    (r"\s*(<\?xml[^>]*>)?\s*<smile\b", "GeNIe's XDSL", _NETWORK),
    (r"\s*(<\?xml[^>]*>)?\s*<gexf\b", "GEXF", _GRAPH),
    (r"\s*<(!DOCTYPE html|html|table)[ >]", "HTML", _EITHER),
    (r"\A\s*<(\?xml|!DOCTYPE|!--|([\w:]+)[ >](?s:.*)</\2>)", "XML, but not GraphML", _GRAPH),
    (r"net\s*\{|potential\s*\(.*\)\s*\{", "Hugin's NET format", _NETWORK),
    (r"bnet \S+ \{", "Netica's format", _NETWORK),
    (r'belief network "', "the DSC format", _NETWORK),
    (r"\A(BAYES|MARKOV)\s+\d+\s", "the UAI format", _NETWORK),
    (r"\*vertices\s+\d", "Pajek's format", _GRAPH),
    (r"%%MatrixMarket", "the Matrix Market format", _GRAPH),
    (r"p (edges?|col|sp|tw|max|min) \d+ \d+\s*$", "the DIMACS format", _GRAPH),
    (r"LEDA\.GRAPH", "LEDA's format", _GRAPH),
    (r"\A(\d+( .*)?\n)+#\n\d+ \d+", "the Trivial Graph Format", _GRAPH),
    (r"nodedef>", "the GDF format", _GRAPH),
    (r"\s*(graph|flowchart) (?-i:TD|TB|BT|LR|RL)\s*(;|$)(?!\s*\{)", "a Mermaid diagram", _GRAPH),
    (r"@startuml", "a PlantUML diagram", _GRAPH),
    (r"@relation\s", "Weka's ARFF", _TABLE),
    (r"\A(%YAML|---\s*\n[\w-]+:)|[\w-]+:\s*\n +(- |[\w-]+:)", "YAML", _EITHER),
)


def refuse_other_binary(content: bytes) -> None:
    for pattern, name, advice in _BINARY:
        if re.match(pattern, content, re.DOTALL):
            raise _refusal(name, advice)


def refuse_other_text(text: str) -> None:
    for pattern, name, advice in _TEXT:
        if re.search(f"^(?:{pattern})", text[:2048], re.IGNORECASE | re.MULTILINE):
            raise _refusal(name, advice)


def _refusal(name: str, advice: str) -> InputError:
    return InputError(f"this is {name}, which jaxdag does not read; {advice}")
