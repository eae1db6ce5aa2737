"""Find installed fonts for a user's text."""

import warnings
from contextlib import suppress

import matplotlib as mpl
from matplotlib import font_manager


def allow_text(text: str) -> str:
    """Let figures show `text` as it is, through installed fonts. Returns what no font has."""
    mpl.rcParams["text.parse_math"] = False
    if lacking := _use_fonts_for(set(text)):
        # matplotlib's list of fonts is cached, and misses those that were installed since.
        known = {font.fname for font in font_manager.fontManager.ttflist}
        for path in sorted(set(font_manager.findSystemFonts()) - known):
            with suppress(OSError, RuntimeError, ValueError):
                font_manager.fontManager.addfont(path)
        if lacking := _use_fonts_for(lacking):
            warnings.filterwarnings("ignore", "Glyph .* missing from")
    return "".join(sorted(lacking))


def _use_fonts_for(lacking: set[str]) -> set[str]:
    families = list(mpl.rcParams["font.family"])
    fonts = font_manager.fontManager.ttflist
    plain = {f.name for f in fonts if f.style == "normal" and f.weight == 400}
    # Last Resort has a box for every character, and colour fonts have no outlines.
    others = [name for name in plain if "Last Resort" not in name and "Color" not in name]
    for family in [*families, *sorted(others, key=lambda name: ("Sans" not in name, name))]:
        if not lacking:
            break
        with suppress(OSError, RuntimeError, ValueError):  # a font that is damaged or gone
            path = font_manager.findfont(font_manager.FontProperties(family=[family]))
            font = font_manager.get_font(path)
            if found := {c for c in lacking if font.get_char_index(ord(c))}:
                lacking -= found
                if family not in families:
                    families.append(family)
                    mpl.rcParams["pdf.fonttype"] = 3  # type 42 cannot hold every kind of font
    mpl.rcParams["font.family"] = families
    return lacking
