"""Each data set's file, checksum and credit."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Source:
    file: str
    sha256: str  # of the uncompressed content
    credit: str
    url: str | None = None  # None for a bundled set


def _uci(people: str, title: str, doi: str) -> str:
    return f"{people}. {title}. UCI Machine Learning Repository, doi:10.24432/{doi}."


_GITHUB = "https://raw.githubusercontent.com"
_NEWS = _uci("Fernandes, Vinagre, Cortez and Sernadela (2015)", "Online News Popularity", "C5NS3V")

SOURCES = {
    "austra": Source(
        "austra.csv.gz",
        "1e6e97e0b70ef4ba84ff919c4138dc232272dba4e3bba21f0ebed912fdc9e5f3",
        _uci("Quinlan (1987)", "Statlog (Australian Credit Approval)", "C59012"),
    ),
    "ionosphere": Source(
        "ionosphere.csv.gz",
        "f0a0566604c5ac05db1e066d3168d516eea50145617860cc921967ca28583e3b",
        _uci("Sigillito, Wing, Hutton and Baker (1989)", "Ionosphere", "C5W01B"),
    ),
    "vehicle": Source(
        "vehicle.csv.gz",
        "0f7be06217770bc4cdd6b547ea863988fd9978f9646a3b4ada96b6d8244491ad",
        _uci("Mowforth and Shepherd", "Statlog (Vehicle Silhouettes)", "C5HG6N")
        + " The data come from the Turing Institute, Glasgow.",
    ),
    "letter": Source(
        "letter.csv.gz",
        "c2078da707c3f2adc6e5ba760adfd5efe6313de0f33b8a36351d276ff1de2cd7",
        _uci("Slate (1991)", "Letter Recognition", "C5ZP40"),
    ),
    "magic": Source(
        "magic.csv.gz",
        "4fc287f754444cbd2444f36d55ef2c6939feb57afeffeb5d06a41cf603cda8d4",
        _uci("Bock (2004)", "MAGIC Gamma Telescope", "C52C8B"),
    ),
    "pendigits": Source(
        "pendigits.csv.gz",
        "bd2251f9da7abedfc163ba721d0689208966aab897fef19ad08a0e2e0c7ce0f0",
        _uci("Alpaydin and Alimoglu", "Pen-Based Recognition of Handwritten Digits", "C5MG6K"),
    ),
    "optdigits": Source(
        "optdigits.csv.gz",
        "0b6ae64675d0ceea77b1600bc2fdc518f4923442d63100fe1052848b924861f8",
        _uci("Alpaydin and Kaynak (1998)", "Optical Recognition of Handwritten Digits", "C50P49"),
    ),
    "diabetes": Source(
        "pima-indians-diabetes.data",
        "06f5b7c2cd7bca686fda4f92eab5f61e7ff6426a9acefa2e3dda04fc54293cf5",
        "Smith et al. (1988). Pima Indians Diabetes.",
        f"{_GITHUB}/mikeizbicki/datasets/ea5a06d19c62de8bf28a43b2c948a011fd896fda"
        "/csv/uci/pima-indians-diabetes.data",
    ),
    "pcmac": Source(
        "PCMAC.mat",
        "9999dfccf97ab88f87127dd3457da436acb75cda9f0af4750e7cae5fe1a31b25",
        "Lang (1995). 20 Newsgroups: word counts of two groups, as scikit-feature ships them.",
        f"{_GITHUB}/jundongl/scikit-feature/48cffad4e88ff4b9d2f1c7baffb314d1b3303792"
        "/skfeature/data/PCMAC.mat",
    ),
    "onlinenews": Source(
        "OnlineNewsPopularity.csv",
        "b66d9088632308cc27fa35af847650d174a5a50503987c4e511de94a99d1c218",
        _NEWS,
        "https://archive.ics.uci.edu/static/public/332/online+news+popularity.zip",
    ),
    "onlinenews-excerpt": Source(
        "onlinenews-excerpt.csv",
        "abc3cdb762848a43781daaa7de82c8e575d217b044a604f5f76e137aef777128",
        f"{_NEWS} An excerpt, January to July 2013; not a random sample.",
        f"{_GITHUB}/Qiangyi98/IEN-616-project1/30615171a478ffcb1a50c7175e6fdedbf0df1968"
        "/OnlineNewsPopularity.csv",
    ),
}

# Rows, feature columns and classes, known without the files.
SHAPES = {
    "austra": (690, 14, 2),
    "diabetes": (768, 8, 2),
    "ionosphere": (351, 34, 2),
    "vehicle": (846, 18, 4),
    "letter": (20000, 16, 26),
    "magic": (19020, 10, 2),
    "pendigits": (10992, 16, 10),
    "optdigits": (5620, 64, 10),
    "pcmac": (1943, 3289, 2),
    "onlinenews-excerpt": (9874, 58, 2),
    "onlinenews": (39644, 58, 2),
}
BUNDLED = tuple(name for name, source in SOURCES.items() if source.url is None)
DOWNLOADS = tuple(name for name in SOURCES if name not in BUNDLED)


def source_of(name: str) -> Source:
    if not isinstance(name, str) or name not in SOURCES:
        raise ValueError(f"unknown data set {name!r}; choose from {', '.join(SOURCES)}")
    return SOURCES[name]
