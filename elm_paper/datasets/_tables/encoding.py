"""From bytes to text."""

import codecs
import re
import unicodedata

import charset_normalizer

from .base import Reading, TableError, listing, option

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16, whose mark starts the same
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CODE_PAGES = ["cp1252", "cp1251", "gb18030", "cp932", "cp949", "cp950"]
_CONTROLS = re.compile(r"[\x01-\x08\x0e-\x19\x1c-\x1f]")
_SIGNS = "¢£¤¥¦§¨©¬®¯±¶·¸¹¼½¾"
_ODD_WORDS = {
    # Runs of accented letters, words with no plain letter, signs inside words, broken UTF-8.
    "cp1252": re.compile(
        rf"[^\0-\x7f]{{3}}|\b(?![àéèåÀÉÈÅ]\b)[À-ÖØ-öø-ÿ]+\b|[{_SIGNS}][^\W\d]|[ÃÐÑ][\x80-¿]"
    ),
    # Latin beside Cyrillic, capitals or signs inside words, letters of the rarer alphabets.
    "cp1251": re.compile(
        rf"[A-Za-z][Ѐ-ӿ]|[Ѐ-ӿ][A-Za-z{_SIGNS}]|[а-џ][Ѐ-Я]|[Ѐ-Я]{{2}}[а-џ]|[µ°»{_SIGNS}][Ѐ-ӿ]"
        r"|[ЂЃЅЈ-Џђѓѕј-џ]|[«»]µ"
    ),
}


def decode(data: bytes, reading: Reading) -> str:
    """The text, with composed accents and with every line end as a line feed."""
    encoding = reading.encoding or _unicode_form(data)
    try:
        text = data.decode(encoding)
    except LookupError:
        raise TableError(
            f"{encoding!r} is no text encoding. Set {option('encoding')} to a name such as "
            "utf-8, cp1252, cp1251 or gbk."
        ) from None
    except UnicodeError as error:
        if reading.encoding or encoding != "utf-8":
            raise TableError(
                f"The file is not {encoding} text ({error}). Set {option('encoding')} to the "
                "one that it was saved in."
            ) from error
        _reject_binary(data.decode("latin-1"))
        text = _decode_code_page(data, reading)
    else:
        _reject_binary(text)
        if not reading.encoding and not text.isascii():
            reading.assumptions.append(f"The text is encoded as {encoding.upper()}.")
    # Fixed-width exports pad with NUL, and DOS programs end a file with Ctrl-Z.
    text = text.lstrip("\ufeff").rstrip("\x1a").replace("\0", "")
    for line_end in ("\r\r\n", "\r\n", "\r"):
        text = text.replace(line_end, "\n")
    return unicodedata.normalize("NFC", text)


def _unicode_form(data: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero byte of each digit and separator.
    even, odd = data[0:2000:2].count(0), data[1:2000:2].count(0)
    if max(even, odd) > max(5 * min(even, odd), len(data[:2000]) / 10):
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"


def _reject_binary(text: str) -> None:
    start = text[:10_000]
    if len(_CONTROLS.findall(start)) > len(start) / 100 or start.count("\0") > len(start) / 2:
        raise TableError("The file holds binary data, not a table. Save the table as CSV or xlsx.")


def _decode_code_page(data: bytes, reading: Reading) -> str:
    """No file names its code page, so the guess is always shown with the words that it gives."""
    lines = [line for line in data.splitlines() if not line.isascii()][:2000]
    cells = (cell for line in lines for cell in re.split(rb"[,;\t]", line) if not cell.isascii())
    words = list(dict.fromkeys(cells))[:300]
    oddness, texts = {}, {}
    for encoding in _CODE_PAGES:
        try:
            texts[encoding] = [word.decode(encoding) for word in words]
            data.decode(encoding)
        except UnicodeError:
            continue
        oddness[encoding] = sum(_is_odd(word, encoding) for word in texts[encoding])
    likely = [name for name, odd in oddness.items() if odd == min(oddness.values())]
    if not likely or oddness[likely[0]] > len(words) / 2:
        raise TableError(
            f"The file is not UTF-8, and its code page is unclear. Set {option('encoding')}, for "
            "example to cp1252 (Western), cp1250 (Central European), cp1251 (Russian) or gbk "
            "(Chinese)."
        )
    encoding = likely[0]
    if len(likely) > 1:
        match = charset_normalizer.from_bytes(b" ".join(words), cp_isolation=likely).best()
        if match and match.coherence > 0 and match.encoding in likely:
            encoding = match.encoding
    rivals = "".join(f"; {e} would give {listing(texts[e][:3])}" for e in likely if e != encoding)
    reading.warnings.append(
        f"The file is not UTF-8 and was read as {encoding}, which gives "
        f"{listing(texts[encoding][:3])}{rivals}. If that is wrong, set {option('encoding')}."
    )
    return data.decode(encoding)


def _is_odd(word: str, encoding: str) -> bool:
    """Whether nobody would write this word. A few labels are too little text for statistics."""
    if encoding in _ODD_WORDS:
        return bool(_ODD_WORDS[encoding].search(word))
    # East Asian code pages put punctuation and the everyday characters in one range.
    low, high = {
        "gb18030": (0xA1, 0xD7),
        "cp932": (0x81, 0x98),
        "cp949": (0xA1, 0xC8),
        "cp950": (0xA1, 0xC6),
    }[encoding]
    least_second = 0xA1 if encoding in ("gb18030", "cp949") else 0x40
    codes = [letter.encode(encoding, "replace") for letter in word if not letter.isascii()]
    rare = sum(len(c) != 2 or not low <= c[0] <= high or c[1] < least_second for c in codes)
    return rare > len(codes) / 4
