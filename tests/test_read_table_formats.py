"""xlsx, ARFF, MATLAB and LIBSVM files, written by the libraries that own those formats."""

import datetime
import gzip

import numpy as np
import openpyxl
import pytest
import scipy.io
import scipy.sparse
from sklearn.datasets import dump_svmlight_file

from elm_paper.datasets._tables import TableError, read_new_rows, read_table

X = np.random.default_rng(0).uniform(1, 9, (12, 3)).round(3)
Y = np.array([1, -1] * 6)
SHEET = [["a", "b", "c", "y"], *np.column_stack([X, Y]).tolist()]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path / "book.xlsx")
    return path / "book.xlsx"


def assert_values(table):
    np.testing.assert_array_equal(table.X, X)
    assert table.y.tolist() == Y.tolist()


def test_xlsx_with_a_title_an_offset_and_notes(tmp_path):
    rows = [["Trial 4"], [], *([None, *row] for row in SHEET)]
    table = read_table(workbook(tmp_path, Notes=[["Read me"]], Data=rows))
    assert_values(table)
    assert list(table.X) == ["a", "b", "c"]
    assert table.rows[0] == 4


def test_xlsx_with_several_tables(tmp_path):
    path = workbook(tmp_path, Old=[row[::-1] for row in SHEET], New=SHEET)
    with pytest.raises(TableError, match=r"'Old', 'New'.*--sheet"):
        read_table(path)
    with pytest.raises(TableError, match="no sheet 'x'"):
        read_table(path, sheet="x")
    assert_values(read_table(path, sheet="new"))
    assert_values(read_table(path, sheet=2))


def test_xlsx_stored_numbers_ignore_the_decimal_mark_of_text(tmp_path):
    day = datetime.datetime(2024, 2, 1)
    rows = [["n", "t", "code", "day", "y"], *([1.234, "2,5", "007", day, i % 2] for i in range(12))]
    table = read_table(workbook(tmp_path, Data=rows))
    assert table.X.iloc[0].tolist() == [1.234, 2.5, "007", day]


ARFF = """% a comment
@RELATION demo
@attribute 'leaf width' numeric
@attribute grade {1,2}
@attribute note string
@attribute class {'très bon', NA}
@data
"""


def test_arff(tmp_path):
    path = tmp_path / "demo.arff"
    rows = "1.234,2,'it\\'s, ok','très bon'\n% aside\n?, 1, ?, NA\n{2 'a b', 3 NA}\n"
    path.write_text(ARFF + rows * 4, encoding="utf-8")
    table = read_table(path)
    assert table.X.iloc[0].to_dict() == {"leaf width": 1.234, "grade": "2", "note": "it's, ok"}
    assert table.X.iloc[1].isna().tolist() == [True, False, True]
    assert table.X.iloc[2].tolist() == [0, "1", "a b"]
    assert table.y[:3].tolist() == ["très bon", "NA", "NA"]
    path.write_text(ARFF + "5\t1\ta\tNA\n6\t2\tb\t'très bon'\n" * 5, encoding="utf-8")
    assert read_table(path).X.iloc[1].tolist() == [6, "2", "b"]
    path.write_text(ARFF + "1,2\n", encoding="utf-8")
    with pytest.raises(TableError, match="Row 8 has 2 cells"):
        read_table(path)


@pytest.mark.parametrize(
    "variables",
    [
        {"X": X, "Y": Y[:, None]},
        {"gnd": Y, "fea": scipy.sparse.csc_matrix(X), "version": 2},
        {"X": X.T, "y": Y},
        {"data": np.column_stack([X, Y])},
    ],
)
def test_mat(tmp_path, variables):
    scipy.io.savemat(tmp_path / "a.mat", variables)
    table = read_table(tmp_path / "a.mat")
    assert_values(table)
    scipy.io.savemat(tmp_path / "new.mat", {"new": X[:1]})
    np.testing.assert_array_equal(read_new_rows(tmp_path / "new.mat", table).X, X[:1])


@pytest.mark.parametrize("dtype", [object, str])
def test_mat_with_text_labels(tmp_path, dtype):
    scipy.io.savemat(tmp_path / "a.mat", {"X": X, "y": np.array(["no", "yes"] * 6, dtype)})
    table = read_table(tmp_path / "a.mat")
    np.testing.assert_array_equal(table.X, X)
    assert table.y.tolist() == ["no", "yes"] * 6


def test_mat_with_several_matrices(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"train": X, "test": -X, "y": Y})
    with pytest.raises(TableError, match=r"--variables.*train \(12×3 double\)"):
        read_table(tmp_path / "a.mat")
    with pytest.raises(TableError, match="not a vector"):
        read_table(tmp_path / "a.mat", variables=["train", "test"])
    assert_values(read_table(tmp_path / "a.mat", variables=["train", "y"]))


@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm(tmp_path, zero_based):
    path = tmp_path / "a.txt"
    dump_svmlight_file(X, Y, str(path), zero_based=zero_based, comment="made for a test")
    path.write_bytes(gzip.compress(path.read_bytes()))
    table = read_table(path)
    np.testing.assert_allclose(table.X, X, rtol=1e-15)
    assert table.y.tolist() == Y.tolist()
    path.write_bytes(b"1:5\n" if zero_based else b"2:5\n")
    assert read_new_rows(path, table).X.to_numpy().tolist() == [[0, 5, 0]]


def test_sparse_data_is_measured_before_it_is_made_dense(tmp_path):
    (tmp_path / "a.svm").write_bytes(b"1 1:1 900000000:1\n-1 2:1\n" * 50)
    scipy.io.savemat(tmp_path / "a.mat", {"X": scipy.sparse.eye(100_000, format="csc")})
    for name in ("a.svm", "a.mat"):
        with pytest.raises(TableError, match="limit of 20,000,000 cells"):
            read_table(tmp_path / name)


def test_truncated_files(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"X": X, "y": Y})
    for path in (tmp_path / "a.mat", workbook(tmp_path, Data=SHEET)):
        path.write_bytes(path.read_bytes()[:200])
        with pytest.raises(TableError, match="cannot be read as"):
            read_table(path)
