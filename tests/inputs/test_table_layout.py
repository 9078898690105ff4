"""No row of data is taken for a title, a header or a note."""

import ast
import re

import pytest

from spatial_liu.errors import InputError
from spatial_liu.inputs.files import read_data

HEADER = "town,sales,rate\n"
ROWS = "Ayr,12,0.5\nBude,7,1.25\nCrail,30,2.5\nDeal,4,0.75\n"
TABLE = HEADER + ROWS


def assert_whole(table):
    assert list(table.columns) == ["town", "sales", "rate"]
    assert table["sales"].tolist() == [12, 7, 30, 4]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("Table 3. Sales\n" + TABLE, "line 1 (Table 3. Sales) above the header"),
        ("Sales,,\n,,\n" + TABLE, "line 1 (Sales) above the header"),
        ("Sales, by town\n" + TABLE, "line 1 (Sales by town) above the header"),
        ("Batch,17,\nBy,us,\n\n" + TABLE, "lines 1, 2 (Batch 17) above the header"),
        (
            "Sales, by town, year, kind\n\n" + TABLE,
            "line 1 (Sales by town year kind) above the header",
        ),
        (TABLE + "\nSource,census,\n", "line 7 (Source census) below the table"),
        (",Trade,\n" + TABLE, "line 1 (Trade) above the header"),
        (TABLE + "Source: census, 2020,\n", "line 6 (Source: census 2020) below the table"),
        (TABLE + "\nOffice of Statistics\n", "line 7 (Office of Statistics) below the table"),
        (TABLE + "* provisional,,\n", "line 6 (* provisional) below the table"),
        (TABLE + "Figures are rounded.,,\n", "line 6 (Figures are rounded.) below the table"),
        (TABLE + "---\nQuery\nend\n", "lines 6, 7, 8 (---) below the table"),
        (TABLE.replace("Crail", HEADER + "Crail"), "line 4 (town sales rate) repeating the header"),
    ],
)
def test_what_is_skipped_is_reported(read_table, text, note):
    table = read_table(text)
    assert_whole(table)
    assert table.attrs["notes"] == (f"t.csv: skipped {note}",)


@pytest.mark.parametrize(
    "last",
    [
        "Note Creek,4,",
        "Sources,,",
        "St. Ives,,",
        "#9 Ward,,3.5",
        "Isle of Man,NA,NA",
        "*Eye,NA,",
        "Note: Eye,4,1",
    ],
)
def test_a_sparse_last_row_is_data(read_table, last):
    table = read_table(TABLE + last + "\n")
    assert table["town"].iloc[-1] == last.split(",")[0]
    assert table.attrs["notes"] == ()


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("town,2001\nAyr,withheld\nBude,1\nCrail,2\n", ["town", "2001"]),
        ("town,2001,2002\nAyr,x,x\nBude,1,2\nCrail,2,3\n", ["town", "2001", "2002"]),
        (
            "town,,kind\nAyr,old,port\nBude,new,spa\nCrail,old,port\n",
            ["town", "Unnamed: 1", "kind"],
        ),
        ("town,,rate\nAyr,1,2.5\nBude,3,1.5\nCrail,2,4\n", ["town", "Unnamed: 1", "rate"]),
        ("town,,rate\nAyr,,2.5\nBude,3,1.5\nCrail,2,4\n", ["town", "Unnamed: 1", "rate"]),
        ('"a","b"\n"Ayr",NA,NA\n"Bude",1,2\n"Crail",3,4\n', ["a", "b"]),
        ("town,a,b\nAyr,<5,12 e\nBude,1,2\nCrail,2,3\n", ["town", "a", "b"]),
        ("town,a\n\nAyr,withheld\nBude,1\nCrail,2\n", ["town", "a"]),
        ("town,,a\nAyr,old,withheld\nBude,new,1\nCrail,old,2\n", ["town", "Unnamed: 1", "a"]),
        ("n,town,a\n1,Ayr,2\n2,Bude,3\n,New Romney,\n", ["n", "town", "a"]),
        ("town,<18,65+\nAyr,4,2\nBude,1,2\nCrail,2,3\n", ["town", "<18", "65+"]),
        ("a,b\nNA,NA\n1,2\n3,4\n", ["a", "b"]),
        ("0,1,2\n5,6,7\n8,9,1\n2,3,4\n", ["0", "1", "2"]),
        ("sex,n\nMen,1\nTotal,2\nTotal,3\n", ["sex", "n"]),
    ],
)
def test_the_first_line_stays_the_header(read_table, text, columns):
    table = read_table(text)
    assert (list(table.columns), len(table)) == (columns, 3)


def test_the_id_picks_the_header_among_full_lines(read_table):
    assert_whole(read_table("Place,Trade,Share\n" + TABLE, id="town"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + "-,-,-\n" + ROWS, "line 2: the row holds only dashes"),
        (HEADER + "Name,Units sold,Per head\n" + ROWS, "line 2: columns of numbers begin with"),
        (HEADER + ",-,%\n" + ROWS, "line 2: columns of numbers begin with %"),
        ("Place,Trade,Share\n" + TABLE, "line 2: columns of numbers begin with sales, rate"),
        ("Title\n\n" + TABLE + "Total,53,\n", "line 8: a row of totals"),
        (HEADER + "TOTAL,53,5\n" + ROWS, "line 2: a row of totals"),
        (TABLE + "\nNew Romney,,\n", "line 7: 'New Romney' may be a note or a site"),
        (TABLE + "Central African Rep.,,\n", "line 6: .* may be a note or a site"),
        (TABLE + "Eye\n", "the header has 3 cells and line 6 has 1"),
        (TABLE.replace("Deal", "Coast\nDeal"), "the header has 3 cells and line 5 has 1"),
    ],
)
def test_a_refusal_names_the_skiprows_that_works(read_table, text, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read_table(text)
    skiprows = ast.literal_eval(re.search(r"skiprows=(\[.*?\])", str(refusal.value))[1])
    assert read_table(text, skiprows=skiprows).iloc[:, 1].tolist() == [12, 7, 30, 4]


def test_a_second_refusal_keeps_the_lines_already_skipped(read_table):
    with pytest.raises(InputError, match=r"skiprows=\[1, 6\]"):
        read_table(HEADER + "a,b,c\n" + ROWS + "Total,53,5\n", skiprows=[1])


@pytest.mark.parametrize(("title", "skiprows"), [("", 0), ("Ages\n\n", [0, 1])])
def test_numbers_are_a_header_only_on_request(read_table, title, skiprows):
    with pytest.raises(
        InputError, match=rf"expected a header.*skiprows={re.escape(str(skiprows))}"
    ):
        read_table(title + ROWS)
    assert list(read_table(title + ROWS, skiprows=skiprows).columns) == ["Ayr", "12", "0.5"]


@pytest.mark.parametrize("skiprows", [2, [0, 1], range(2), lambda line: line < 2])
def test_skiprows_as_in_pandas(read_table, skiprows):
    assert_whole(read_table("1,2,3\n4,5,6\n" + TABLE, skiprows=skiprows))


def test_unusable_skiprows(read_table, areas, tmp_path):
    for skiprows in (-1, "1", [1.5]):
        with pytest.raises(InputError, match="skiprows must be"):
            read_table(TABLE, skiprows=skiprows)
    areas.to_parquet(tmp_path / "map.parquet")
    with pytest.raises(InputError, match="skiprows= is for CSV"):
        read_data(tmp_path / "map.parquet", skiprows=1)


@pytest.mark.parametrize(
    "text",
    [
        '"","x","town"\n"7",1.5,"Ayr, N"\n"2",2.5,"Bude, S"\n',
        '"x","town"\n"7",1.5,"Ayr, N"\n"2",2.5,"Bude, S"\n',
        '"x" "town"\n"7" 1,5 "Ayr, N"\n"2" 2,5 "Bude, S"\n',
    ],
)
def test_row_names_become_the_index(read_table, text):
    table = read_table(text, "t.txt")
    assert table.to_dict() == {"x": {"7": 1.5, "2": 2.5}, "town": {"7": "Ayr, N", "2": "Bude, S"}}
    assert read_table(text, "t.txt", id="row_names")["row_names"].tolist() == ["7", "2"]


def test_row_names_that_only_count_the_rows_are_dropped(read_table):
    assert read_table("x\ty\n1\t5\t6\n2\t7\t8\n").to_dict() == {
        "x": {0: 5, 1: 7},
        "y": {0: 6, 1: 8},
    }


def test_spaces_separate_although_quoted_cells_hold_commas(read_table):
    table = read_table('"x" "town"\n1 "Ayr, N"\n2 "Bude, S"\n3 "Deal, E"\n', "t.txt")
    assert table["x"].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,rate\n1,2,5\n2,3,75\n3,1,5\n", "one cell shorter than every row"),
        ('n,town\n1,Ayr\n2,"Bude\n3,Crail\n', "line 3.*Check its quotes"),
        ('n,town\n1,"Ayr\n2,Bude\n3,"Crail\n4,Deal\n', "line 2.*Check its quotes"),
    ],
)
def test_rows_that_have_slipped(read_table, text, cause):
    with pytest.raises(InputError, match=cause):
        read_table(text)


@pytest.mark.parametrize("mark", ["1)", "(1)", "a)", "¹"])
def test_a_numbered_footnote_is_skipped_only_after_a_gap(read_table, mark):
    assert_whole(read_table(f"{TABLE}\n{mark} provisional,,\n"))
    with pytest.raises(InputError, match="may be a note or a site"):
        read_table(f"{TABLE}{mark} provisional,,\n")
