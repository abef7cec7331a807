"""Tells a file's format by its first bytes, or by its name where they do not show it."""

import re
from pathlib import Path

from oxitriage.errors import BadInput
from oxitriage.files.tables.text import open_bytes

TEXT, WORKBOOK, PARQUET = "text", "workbook", "Parquet"
STATA, SPSS, SPSS_PORTABLE, SAS, SAS_TRANSPORT = "Stata", "SPSS", "SPSS portable", "SAS", "SAS transport"
R_OBJECT, R_WORKSPACE = "R", "R workspace"

_BY_START = {
    rb"PK\x03\x04": WORKBOOK,
    rb"PAR1": PARQUET,
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01": STATA,
    rb"\$FL[23]": SPSS,
    rb"\x00{12}\xc2\xea\x81\x60": SAS,
    rb"HEADER RECORD\*{7}LIB": SAS_TRANSPORT,
    rb"RD[XAB][23]\n": R_WORKSPACE,
    rb"X\n\x00\x00\x00": R_OBJECT,
}
# R also compresses with bzip2 and xz.
_BY_SUFFIX = {".por": SPSS_PORTABLE, ".rds": R_OBJECT, ".rda": R_WORKSPACE, ".rdata": R_WORKSPACE}
_NOT_READ = {
    rb"\xd0\xcf\x11\xe0": "an old Office file (.xls), or a workbook with a password",
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "a picture",
    rb"MATLAB \d": "a MATLAB file",
    rb"\x89HDF": "an HDF5 file",
    rb"\x93NUMPY": "a NumPy array",
    rb"ARROW1": "an Arrow or Feather file",
    rb"SQLite format 3": "an SQLite database",
    rb"\x00\x01\x00\x00Standard (Jet|ACE)": "an Access database",
    rb"RIFF....(WAVE|AVI )|....ftyp": "a sound or video file",
    rb"BZh[1-9]1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd": "an archive other than gzip",
    rb".{257}ustar": "a tar archive",
    rb"[\x03\x83].[\x01-\x0c][\x01-\x1f]": "a dBase file (.dbf)",
    rb"(\xef\xbb\xbf)?\s*<(\?xml|(?i:!doctype|html|table))": "an XML file or a web page",
    rb"(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*\"": "a JSON file",
}
_EDF_START = rb"0 {7}.{160}\d\d\.\d\d\.\d\d|\xffBIOSEMI"


def format_of(path: Path) -> str:
    """One of this module's formats. A known format that is not read is refused by its name."""
    with open_bytes(path) as file:
        start = file.read(512)
    for pattern, name in _BY_START.items():
        if re.match(pattern, start):
            return name
    if by_suffix := _BY_SUFFIX.get(path.suffix.lower()):
        return by_suffix
    if re.match(_EDF_START, start, re.DOTALL):
        raise BadInput(
            f"{path.name} is an EDF or BDF recording. "
            "Only `oxitriage analyze` reads one, unpacked and named .edf or .bdf."
        )
    for pattern, description in _NOT_READ.items():
        if re.match(pattern, start, re.DOTALL):
            raise BadInput(f"{path.name} is {description}, which is not read as a table: save it as CSV.")
    return TEXT
