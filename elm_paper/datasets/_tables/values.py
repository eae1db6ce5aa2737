"""Read single values: missing words, numbers and dates, as different countries write them."""

import re
import unicodedata
import warnings
from math import nan

import numpy as np
import pandas as pd

# "None", "Na" and "-" are often real categories, so they are missing only among numbers or dates.
MISSING_IN_TEXT = {"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"}
MISSING = {
    spell(word)
    for word in (*MISSING_IN_TEXT, "NaT", "None", "-", "--", "–", "—", ".")
    for spell in (str, str.lower, str.upper, str.title)
}

_EXPONENT = r"(?:[eE][+-]?\d+)?"
_PLAIN = {mark: re.compile(rf"[+-]?(?:\d+[{mark}]?\d*|[{mark}]\d+){_EXPONENT}") for mark in ".,"}
_GROUPED = {
    ".": re.compile(r"[1-9]\d{0,2}(?:([, '’])\d{3}(?:\1\d{3})*|(?:,\d\d)+,\d{3})(?:\.\d+)?"),
    ",": re.compile(r"[1-9]\d{0,2}([. '’])\d{3}(?:\1\d{3})*(?:,\d+)?"),
}
UNITS = "%$€£¥₽₹"
_DRESSED = re.compile(r"([-+(]?) ?[$€£¥₽₹]? ?(-?)([\d.,][\d.,'’ eE+-]*?) ?([%$€£¥₽₹]?)([-)]?)")

_TIME = r"((?:[T ]|, ?)\d{1,2}:\d\d[\w\s:.+-]{0,22})?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.年](\d\d?)[-/.月](\d\d?)日?{_TIME}")
_NAMED_MONTH = re.compile(
    rf"(?:\d\d?[- ]{_MONTH}[- ]|{_MONTH} \d\d?,? )(?:\d\d){{1,2}}{_TIME}", re.I
)
# A short year needs slashes or padded parts, which keeps version numbers such as 1.2.10 out.
ANY_ORDER = re.compile(
    rf"(?=\d\d?/|\d\d\D\d\d\D|\d+\D\d+\D\d{{4}})(\d\d?)[-/.](\d\d?)[-/.](\d{{4}}|\d\d){_TIME}"
)


def is_date(word: str) -> bool:
    return any(form.fullmatch(word) for form in (_YEAR_FIRST, ANY_ORDER, _NAMED_MONTH))


def is_value(word: str) -> bool:
    """Whether the word is a number or a date under some convention."""
    if word.lower().lstrip("+-") in ("inf", "infinity"):
        return True
    return is_date(word) or any(not np.isnan(_dressed_number(word, mark)) for mark in ".,")


def read_numbers(words: list[str], mark: str) -> np.ndarray:
    """Each word's value with this decimal mark; NaN if it has no finite one."""
    values = np.full(len(words), nan)
    for start in range(0, len(words), 500):  # in blocks, so that a stray word slows only its own
        block = words[start : start + 500]
        values[start : start + 500] = _plain_numbers(block, mark) or [
            _dressed_number(word, mark) for word in block
        ]
    return np.where(np.isfinite(values), values, nan)


def _plain_numbers(words: list[str], mark: str) -> list[float] | None:
    """All the values at once, or None if any word has more than the usual thousands separator."""
    joined, group = "".join(words), "," if mark == "." else "."
    number = rf"-?(?:[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+|\d+)(?:[{mark}]\d+)?"
    if group in joined and all(map(re.compile(number).fullmatch, words)):
        words, joined = [word.replace(group, "") for word in words], joined.replace(group, "")
    if joined.encode(errors="replace").translate(None, f"0123456789+-eE{mark}".encode()):
        return None
    try:
        return list(map(float, words if mark == "." else (w.replace(",", ".") for w in words)))
    except ValueError:
        return None


def _dressed_number(word: str, mark: str) -> float:
    """A number with thousands separators, a percent or currency sign, or an accountant's minus."""
    if _PLAIN[mark].fullmatch(word):
        return float(word.replace(",", "."))
    if len(word) > 40:
        return nan
    if not word.isascii():
        if re.search("[²³¹⁰-₉①-⑳]", word):  # these would fold into plain digits
            return nan
        word = unicodedata.normalize("NFKC", word).replace("−", "-").replace("–", "-")
    if not (match := _DRESSED.fullmatch(word)):
        return nan
    before, inner, digits, unit, after = match.groups()
    sign = before + inner + after
    if _GROUPED[mark].fullmatch(digits):
        digits = re.sub(rf"[^\d{mark}]", "", digits)
    if sign not in ("", "+", "-", "()") or not _PLAIN[mark].fullmatch(digits):
        return nan
    value = float(digits.replace(",", ".")) / (100 if unit == "%" else 1)
    return -value if sign in ("-", "()") else value


def read_dates(words: list[str], order: str) -> np.ndarray:
    """Each word's date, in UTC if it names a zone; NaT if it is none."""
    texts = pd.Series([_unambiguous_date(word, order) for word in words], dtype=object)
    dates = np.full(len(words), "NaT", dtype="datetime64[us]")
    for form in ("ISO8601", "mixed"):  # the second is slow, so it gets only what the first left
        left = np.isnat(dates) & texts.notna().to_numpy()
        with warnings.catch_warnings(action="ignore"):
            parsed = pd.to_datetime(texts[left], format=form, errors="coerce", utc=True)
        dates[left] = parsed.dt.tz_localize(None).to_numpy()
    return dates


def _unambiguous_date(word: str, order: str) -> str | None:
    if match := _YEAR_FIRST.fullmatch(word):
        year, month, day, time = match.groups()
    elif match := ANY_ORDER.fullmatch(word):
        year, month, day = (match[order.index(part) + 1] for part in "ymd")
        time = match[4]
        if len(year) <= 2:
            year = str(int(year) + (1900 if int(year) >= 69 else 2000))
    else:
        return word if _NAMED_MONTH.fullmatch(word) else None
    if int(month) > 12 or int(day) > 31:  # a lenient parser would swap them
        return None
    return f"{year}-{month:0>2}-{day:0>2}{(time or '').replace(',', ' ', 1)}"
