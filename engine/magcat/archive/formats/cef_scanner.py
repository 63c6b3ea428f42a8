"""The compiled loop that turns the text of CEF records into numbers.

Over half of a PEACE record is not kept, so unwanted fields are counted, many bytes at a time,
and never parsed.
"""

from typing import Any

import numba
import numpy as np
from numba import types

from magcat.archive.formats.cef_lines import NUMBER, PADDING, RANGE, SKIP, TEXT, TEXT_BYTES
from magcat.archive.formats.clocks import FIRST_YEAR, LAST_YEAR, NO_TIME

PARSED, MORE_TEXT, FULL, CLOSED, FIELD_COUNT, BAD_FIELD = range(6)
"""Why a scan stopped. BAD_FIELD has the field's action added to it."""

Outputs = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""Each record's numbers, its two times and whether each is in second 60; one int64 of scratch."""

_NEWLINE, _SPACE, _COMMENT, _QUOTE, _PLUS, _COMMA, _MINUS, _POINT, _ZERO = b'\n !"+,-.0'
_LOWER_E, _LOWER_T, _LOWER_Z, _SLASH = b"etz/"
_POWERS = np.array([float(10**n) for n in range(23)])
_MONTH_DAYS = np.array([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
_DAYS_BEFORE = np.cumsum(_MONTH_DAYS)
_TIME_PATTERN = np.frombuffer(b"0000-00-00T00:00:00", np.uint8)

_strtod: Any = types.ExternalFunction("strtod", types.float64(types.intp, types.intp))
# Nothing here allocates, so arrays need no reference counts.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
_compiled = numba.njit(cache=True, nogil=True, **_OPTIONS)
_inlined = numba.njit(forceinline=True, **_OPTIONS)


@_inlined
def _at(text: np.ndarray, position: int) -> int:
    # An unsigned index spares the test for a negative one.
    return np.int64(text[np.uint64(position)])  # type: ignore[return-value]


@_inlined
def _past_blanks(text: np.ndarray, position: int, end: int, marker: int) -> int:
    """Past white space and comments, but not past the end of the record."""
    while position < end:
        byte = _at(text, position)
        if byte == _COMMENT:
            while position < end and _at(text, position) != _NEWLINE:
                position += 1
        elif byte != marker and (byte == _SPACE or 9 <= byte <= 13):
            position += 1
        else:
            break
    return position


@_inlined
def _past_field(text: np.ndarray, position: int, end: int, marker: int) -> int:
    """To the comma or marker after a field of any type, or to a quote that is left open."""
    while position < end:
        byte = _at(text, position)
        if (byte == _COMMA) | (byte == marker):
            break
        if byte == _COMMENT:
            position = _past_blanks(text, position, end, marker)
            continue
        if byte == _QUOTE:
            closing = position + 1
            while (_at(text, closing) != _QUOTE) & (_at(text, closing) != _NEWLINE):
                closing += 1
            if _at(text, closing) != _QUOTE:
                break
            position = closing
        position += 1
    return position


@_inlined
def _past_plain_fields(text: np.ndarray, position: int, most: int, marker: int) -> tuple[int, int]:
    """Over whole blocks without quotes, comments or markers, passing at most `most` commas."""
    passed = 0
    while True:
        commas, special = np.uint8(0), np.uint8(0)
        for step in range(PADDING):
            byte = text[np.uint64(position + step)]
            commas = np.uint8(commas + np.uint8(byte == _COMMA))
            is_special = (byte == np.uint8(marker)) | (byte == _QUOTE) | (byte == _COMMENT)
            special = np.uint8(special | np.uint8(is_special | (byte == 0)))
        if special or passed + commas > most:
            return position, passed
        position, passed = position + PADDING, passed + int(commas)


@_inlined
def _is_digit(byte: int) -> bool:
    return (byte >= _ZERO) & (byte <= _ZERO + 9)


@_inlined
def _digits(text: np.ndarray, position: int, value: int) -> tuple[int, int]:
    while _is_digit(_at(text, position)):
        value = value * 10 + _at(text, position) - _ZERO
        position += 1
    return position, value


@_inlined
def _number(text: np.ndarray, start: int, scratch: np.ndarray) -> tuple[int, float]:
    """The end of a number and the nearest float64; the end is `start` if there is none."""
    sign = _at(text, start)
    first = start + ((sign == _MINUS) | (sign == _PLUS))
    position, mantissa = _digits(text, first, 0)
    count, power = position - first, 0
    if _at(text, position) == _POINT:
        first = position + 1
        position, mantissa = _digits(text, first, mantissa)
        count, power = count + position - first, first - position
    if _at(text, position) | 32 == _LOWER_E:
        mark = _at(text, position + 1)
        first = position + 1 + ((mark == _MINUS) | (mark == _PLUS))
        position, exponent = _digits(text, first, 0)
        power += -exponent if mark == _MINUS else exponent
        count = count if 0 < position - first < 5 else 0
    # Both operands are exact here, so the one operation rounds correctly.
    if 0 < count <= 15 and -22 <= power <= 22:
        value = mantissa / _POWERS[-power] if power < 0 else mantissa * _POWERS[power]
        return position, -value if sign == _MINUS else value
    if sign <= _SPACE:
        return start, 0.0
    value = _strtod(text.ctypes.data + start, scratch.ctypes.data)
    return scratch[0] - np.int64(text.ctypes.data), value


@_inlined
def _time(text: np.ndarray, start: int) -> tuple[int, int, bool]:
    """The end of an ISO time, its value, and whether it is in second 60."""
    for step in range(len(_TIME_PATTERN)):
        byte, expected = _at(text, start + step), _TIME_PATTERN[step]
        is_divider = (step == 10) & ((byte == _LOWER_T) | (byte == _SPACE))
        if not ((byte == expected) | is_divider | ((expected == _ZERO) & _is_digit(byte))):
            return start, 0, False
    year, month = _digits(text, start, 0)[1], _digits(text, start + 5, 0)[1]
    day, hour = _digits(text, start + 8, 0)[1], _digits(text, start + 11, 0)[1]
    minute = _digits(text, start + 14, 0)[1]
    position, second = _digits(text, start + 17, 0)
    if position != start + len(_TIME_PATTERN):
        return start, 0, False
    nanoseconds, scale = 0, 10**9
    if _at(text, position) == _POINT:
        position += 1
        while _is_digit(_at(text, position)):
            digit = _at(text, position) - _ZERO
            nanoseconds += digit * (scale // 10) + ((scale == 1) & (digit >= 5))
            position, scale = position + 1, scale // 10
    position += _at(text, position) | 32 == _LOWER_Z
    if year in (0, 9999):
        return position, NO_TIME, False
    if not (FIRST_YEAR <= year <= LAST_YEAR and 1 <= month <= 12):
        return start, 0, False
    is_leap_year = (year % 4 == 0) & (year != 1900)
    last_day = _MONTH_DAYS[month] + (is_leap_year & (month == 2))
    if not (1 <= day <= last_day and hour < 24 and minute < 60 and second <= 60):
        return start, 0, False
    days = 365 * (year - 1970) + (year - 1969) // 4 + (year == 1900) + _DAYS_BEFORE[month - 1]
    days += day - 1 + (is_leap_year & (month > 2))
    seconds = ((days * 24 + hour) * 60 + minute) * 60 + second
    return position, seconds * 10**9 + nanoseconds, second == 60


@_compiled
def _times(text: np.ndarray, start: int, count: int, outputs: Outputs, row: int) -> int:
    """The end of one time, or of two parted by a slash; `start` if they are not there."""
    position = start
    for side in range(count):
        if side and _at(text, position) != _SLASH:
            return start
        first = position + side
        position, outputs[1][row, side], outputs[2][row, side] = _time(text, first)
        if position == first:
            return start
    return position


@_compiled
def _word(text: np.ndarray, start: int, is_quoted: bool, marker: int, out: np.ndarray) -> int:
    """Copy a text, quoted or bare, and give its end."""
    for step in range(len(out)):
        out[step] = 0
    position = start
    while True:
        byte = _at(text, position)
        is_divider = (byte == _COMMA) | (byte == _COMMENT) | (byte == marker)
        if (byte == _QUOTE) | (byte == _NEWLINE) | (byte == 0) or (is_divider and not is_quoted):
            return position
        if position - start < len(out):
            out[position - start] = byte
        position += 1


@_inlined
def _starts_with(text: np.ndarray, position: int, end: int, word: np.ndarray) -> bool:
    if not 0 < len(word) <= end - position:
        return False
    for step in range(len(word)):  # noqa: SIM110
        if _at(text, position + step) | 32 != word[step] | 32:
            return False
    return True


@_inlined
def _value_start(text: np.ndarray, position: int, end: int, marker: int) -> tuple[int, bool]:
    """Past blanks and an opening quote, and whether there was one."""
    position += _at(text, position) == _SPACE
    is_quoted = False
    if _at(text, position) <= _QUOTE:
        position = _past_blanks(text, position, end, marker)
        is_quoted = _at(text, position) == _QUOTE
    return position + is_quoted, is_quoted


@_inlined
def _value_end(text: np.ndarray, position: int, end: int, marker: int) -> int:
    if _at(text, position) == _COMMA:
        return position
    return _past_blanks(text, position + (_at(text, position) == _QUOTE), end, marker)


@_inlined
def _record(
    text: np.ndarray,
    position: int,
    end: int,
    runs: np.ndarray,
    marker: int,
    outputs: Outputs,
    row: int,
) -> tuple[int, int, int]:
    """Parse one record. Returns how that went, where it stopped, and the fields passed."""
    numbers, _, _, scratch = outputs
    field, column, separator = 0, 0, _COMMA
    for run in range(len(runs)):
        action, stop = runs[run, 0], field + runs[run, 1]
        while field < stop:
            if separator == marker:
                return FIELD_COUNT, position, field
            start, is_read = position, True
            if action == SKIP:
                if stop - field > 8:
                    position, passed = _past_plain_fields(text, start, stop - field - 1, marker)
                    field += passed
                start = position = _past_field(text, position, end, marker)
            else:
                start, is_quoted = _value_start(text, position, end, marker)
                if action == NUMBER:
                    position, value = _number(text, start, scratch)
                    numbers[np.uint64(row), np.uint64(column)] = value
                    column += 1
                elif action == TEXT:
                    out = numbers[row, column:][:TEXT_BYTES]
                    position = _word(text, start, is_quoted, marker, out)
                    column += TEXT_BYTES
                else:
                    position = _times(text, start, 1 + (action == RANGE), outputs, row)
                is_paired = (_at(text, position) == _QUOTE) == is_quoted
                is_read = is_paired & ((position > start) | (action == TEXT))
                position = _value_end(text, position, end, marker)
            if position >= end:
                return MORE_TEXT, position, field + 1
            separator = _at(text, position)
            if not is_read or (separator != _COMMA and separator != marker):
                return BAD_FIELD + action, start, field
            position, field = position + 1, field + 1
    if separator == marker:
        return PARSED, position, field
    # A comma may come before the marker.
    position = _past_blanks(text, position, end, marker)
    if position >= end:
        return MORE_TEXT, position, field
    if _at(text, position) != marker:
        return FIELD_COUNT, position, field + 1
    return PARSED, position + 1, field


@_compiled
def scan(
    text: np.ndarray,
    position: int,
    end: int,
    runs: np.ndarray,
    marker: int,
    closing_word: np.ndarray,
    outputs: Outputs,
    row: int,
) -> tuple[int, int, int, int]:
    """Parse whole records from `text[position:end]`, whole lines, into the outputs from `row` on.

    `runs` lists (action, number of fields). Returns why it stopped, where in the text, the next
    row, and how many fields of the unfinished record it had passed.
    """
    while True:
        start = _past_blanks(text, position, end, -1)
        if start >= end:
            return MORE_TEXT, position, row, 0
        if _starts_with(text, start, end, closing_word):
            return CLOSED, position, row, 0
        if row == len(outputs[1]):
            return FULL, position, row, 0
        outcome, stopped, field = _record(text, start, end, runs, marker, outputs, row)
        if outcome != PARSED:
            return outcome, position if outcome == MORE_TEXT else stopped, row, field
        position, row = stopped, row + 1
