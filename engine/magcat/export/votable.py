"""A VOTable of events in AMDA's dialect, which speasy, tscat and cocat load."""

import json
import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from magcat.export.about import MAKER, About, Attrs
from magcat.export.columns import as_text, identifiers, is_number, time_columns

_CLOSING = b"</TABLEDATA></DATA>\n</TABLE>\n</RESOURCE>\n</VOTABLE>\n"
_TEXT = 'datatype="char" arraysize="*"'
# tscat and cocat give a column of one of these names a meaning of their own.
_RESERVED = ("start", "stop", "author", "uuid", "tags", "products", "rating")
_NOT_IN_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}
# In a VOTable's own spelling, Re would be 10^27 elementary charges.
_UNITS = {"Re": "6371.2km", "degree": "deg", "degrees": "deg", "hours": "h"}
_CELLS_AT_ONCE = 2**19


def write_votable(path: Path, pieces: Iterable[pa.Table], about: About) -> int:
    """Stream at least one piece to a file. Gives the rows."""
    pieces = iter(pieces)
    first = next(pieces)
    times = time_columns(first)
    others = [name for name in first.column_names if name not in times]
    rows, step = 0, max(_CELLS_AT_ONCE // first.num_columns, 1)
    with path.open("wb") as file:
        file.write(_header(path.stem, first.select(others).schema, about))
        for piece in chain([first], pieces):
            for begin in range(0, len(piece), step):
                file.write(_rows(piece.slice(begin, step), [*times, *others]))
            rows += len(piece)
        file.write(_CLOSING)
    return rows


def _header(name: str, others: pa.Schema, about: About) -> bytes:
    # The clients keep the name and the contact alone, so both must tell of synthetic data.
    mark = " (synthetic)" * about.synthetic
    properties = {
        "Name": name.replace(":", "_") + mark,
        "Contact": MAKER + mark,
        "Description": ". ".join(filter(None, [about.summary, about.credit])),
    }
    described = "".join(f"{key}: {text.replace(';', ',')};\n" for key, text in properties.items())
    infos = {
        "credit": about.credit,
        "synthetic": json.dumps(about.synthetic),
        "provenance": json.dumps(about.attrs()),
    }
    plain = identifiers(others.names, _RESERVED)
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<VOTABLE version="1.3" xmlns="http://www.ivoa.net/xml/VOTable/v1.3">',
        f"<DESCRIPTION>{escape(described)}</DESCRIPTION>",
        *(f'<INFO name="{key}" value={quoteattr(text)}/>' for key, text in infos.items()),
        "<RESOURCE>",
        f"<TABLE name={quoteattr(name)}>",
        *(
            f'<FIELD name="{side} Time" ID="TimeInterval{side}" ucd="{ucd}" {_TEXT} '
            'xtype="dateTime" utype=""/>'
            for side, ucd in (("Start", "time.start"), ("Stop", "time.end"))
        ),
        *(_field(plain[f.name], f.type, about.variables.get(f.name, {})) for f in others),
        "<DATA><TABLEDATA>\n",
    ]
    return re.sub(_NOT_IN_XML, "\ufffd", "\n".join(lines)).encode(errors="replace")


def _field(name: str, kind: pa.DataType, attrs: Attrs) -> str:
    # Integers too are doubles: tscat and cocat take every `long` column for the event's rating.
    datatype = 'datatype="double"' if is_number(kind) else _TEXT
    units: str = attrs.get("units", "1")
    units = _UNITS.get(units, units).replace("^", "").replace(" ", ".")
    unit = f" unit={quoteattr(units)}" if is_number(kind) and units not in ("", "1") else ""
    words = escape(attrs.get("description", name))
    return f'<FIELD name="{name}" {datatype}{unit}><DESCRIPTION>{words}</DESCRIPTION></FIELD>'


def _rows(piece: pa.Table, names: list[str]) -> pa.Buffer:
    cells = {name: _cells(piece[name]) for name in set(names)}
    inner = pc.binary_join_element_wise(*(cells[name] for name in names), "</TD><TD>")
    rows = pc.binary_join_element_wise("<TR><TD>", inner, "</TD></TR>\n", "").combine_chunks()
    _, offsets, characters = rows.buffers()
    return characters[: np.frombuffer(offsets, np.int32)[len(rows)]]


def _cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        escaped = [_escaped(chunk.dictionary).take(chunk.indices) for chunk in column.chunks]
        return pa.chunked_array(escaped, pa.string()).fill_null("")
    if pa.types.is_timestamp(column.type):
        return as_text(column).fill_null("")
    if not is_number(column.type):
        return _escaped(column).fill_null("")
    text = as_text(column.cast(pa.int8()) if column.type == pa.bool_() else column)
    if pa.types.is_floating(column.type) and not pc.all(pc.is_finite(column)).as_py():
        for arrow, votable in (("^inf", "+Inf"), ("inf", "Inf"), ("-?nan", "NaN")):
            text = pc.replace_substring_regex(text, arrow, votable)
    return text.fill_null("NaN")


def _escaped(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    text = pc.replace_substring_regex(column.cast(pa.string()), _NOT_IN_XML, "\ufffd")
    for character, entity in _ENTITIES.items():
        text = pc.replace_substring(text, character, entity)
    return text
