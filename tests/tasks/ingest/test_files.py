"""Logs as they are saved: each gives the clean file's events, or a message with place and fix."""

import datetime as dt
import gzip
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from firstlight.tasks.core.errors import InputError

CLEAN = "user_id,item_id,rating,timestamp\nZoë,007,4.5,2024-01-31 10:00:00\nu2,7,3,2024-02-01\n"
# 2024-01-31 is day 19,753 of the epoch.
FIRST, SECOND = 19_753 * 86_400 + 10 * 3_600, 19_754 * 86_400
EVENTS = [("Zoë", "007", 4.5, FIRST), ("u2", "7", 3.0, SECOND)]
HEADER, ROWS = CLEAN.split("\n", 1)

SAVED_AS = {
    "excel_in_germany": "\ufeffsep=;\r\n"
    + CLEAN.replace(",", ";")
    .replace("4.5", "4,5")
    .replace("\n", "\r\n")
    .replace("2024-01-31", "31.01.2024"),
    "tabs_and_mixed_line_ends": CLEAN.replace(",", "\t").replace("\n", "\r", 1),
    "double_colons": CLEAN.replace(",", "::"),
    "padded_title_and_empty_rows": f'Product,All,,\n"Two\nlines",,,\n\n{HEADER}\n\n  \n{ROWS},,,\n',
    "spaces_quotes_and_words": 'Customer ID , "Product ID",Stars , Time Stamp,\n'
    f' Zoë , "007", 4.5 ,{FIRST}000,\nu2\u00a0,7 ,3e0,{SECOND}000,\n',
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_saved_form_gives_the_clean_events(read_log, form):
    assert read_log(SAVED_AS[form]).events == EVENTS


def test_parts_of_a_folder_may_differ_in_format_and_column_order(read_log, tmp_path):
    folder = tmp_path / "it's [1] of; drop table raw"
    folder.mkdir()
    (folder / "_SUCCESS").write_text("done")
    (folder / "empty.csv").touch()
    (folder / "a.CSV.gz").write_bytes(gzip.compress(CLEAN.rsplit("u2", 1)[0].encode()))
    second = {
        "Rating": [3],
        "timestamp": [dt.datetime(2024, 2, 1)],
        "item_id": [7],
        "user_id": ["u2"],
    }
    pq.write_table(pa.table(second), folder / "b.parquet")

    assert read_log(folder).events == EVENTS


def test_a_glob_of_parquet_parts_keeps_its_partition_column(read_log, tmp_path):
    for day, item in (("2024-01-31", 7.0), ("2024-02-01", 8.0)):
        (tmp_path / f"date={day}").mkdir()
        pq.write_table(pa.table({"user": [1], "sku": [item]}), tmp_path / f"date={day}/0.parquet")

    events = read_log(f"{tmp_path}/date=*/*.parquet").events
    assert events == [("1", "7", SECOND - 86_400), ("1", "8", SECOND)]


def test_json_lines_keep_long_ids_and_keys_that_come_late(read_log, tmp_path):
    rows = [{"user_id": 1, "item_id": 10**22 + 1}] * 30_000 + [
        {"item_id": "007", "qty": 2, "user_id": 2}
    ]
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, rows)))

    assert set(read_log(tmp_path / "log.jsonl").events) == {
        ("1", str(10**22 + 1), 1),
        ("2", "007", 2),
    }


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(read_log, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this export"])
    sheet = book.create_sheet("Ratings")
    rows = [["Zoë", "007", 4.5, dt.datetime(2024, 1, 31, 10)], ["u2", 7, 3, dt.date(2024, 2, 1)]]
    for row in [["Ratings,\n2024"], [], HEADER.split(","), *rows]:
        sheet.append(row)
    book.save(tmp_path / "log.xlsx")
    assert read_log(tmp_path / "log.xlsx").events == EVENTS

    sheet.append(["u3", 7, "good"])
    book.save(tmp_path / "log.xlsx")
    with pytest.raises(InputError, match=r"log\.xlsx, row 6: the rating is not a number"):
        read_log(tmp_path / "log.xlsx", interactions_table="ratings")


def test_another_encoding_is_named_and_never_guessed(read_log, tmp_path):
    (tmp_path / "log.csv").write_text(CLEAN, encoding="cp1252")
    with pytest.raises(InputError, match=r"log\.csv is not utf-8.*--encoding"):
        read_log(tmp_path / "log.csv")
    assert read_log(tmp_path / "log.csv", encoding="cp1252").events == EVENTS


def test_a_file_without_a_header_names_the_setting(read_log):
    with pytest.raises(InputError, match=r"no header.*--interactions-header"):
        read_log(ROWS)
    assert read_log(ROWS, interactions_header=HEADER).events == EVENTS


def test_ids_do_not_depend_on_the_rows_before_them(read_log):
    text = "user,item\n" + "1,1\n" * 60_000 + "1,007\n1,1.5\n1,1e5\n"
    assert {item for _, item in read_log(text).events} == {"1", "007", "1.5", "1e5"}


def test_names_and_values_that_look_like_sql_stay_text(read_log):
    user, item = 'who"; drop table raw; --', "{what}'s"
    text = f'"who""; drop table raw; --",{item}\nO\'Hara,"x""); --"\n'
    assert read_log(text, user_column=user, item_column=item).events == [("O'Hara", 'x"); --')]


MALFORMED = (
    'user_id,item_id,rating,note\n\nu1,a,5,"two\nlines"\nu2,a\n  \nu3,a,good,\nu6,,4,\n,,,\n'
    "u4,a,4,,extra\nu5,b,2,\n"
)


def test_a_malformed_row_stops_the_run_at_its_line(read_log):
    with pytest.raises(InputError, match=r"log\.csv, line 5: .*fewer cells.*--max-reject-share"):
        read_log(MALFORMED)


@pytest.mark.parametrize("row", ["u,a", "u,a,3,x", "u,,3", "u,a,x"])
def test_one_bad_row_after_many_plain_ones_is_found(read_log, row):
    with pytest.raises(InputError, match="line 50002: "):
        read_log("user,item,rating\n" + "u,a,3\n" * 50_000 + row + "\n")


def test_allowed_rejects_go_to_a_table_with_their_lines(read_log):
    log = read_log(MALFORMED, max_reject_share=0.6)

    assert log.events == [("u1", "a", 5), ("u5", "b", 2)]
    assert [reject["line"] for reject in log.rejects] == [5, 7, 8, 10]
    assert log.counts | {"rows": 7, "rejected_rows": 4, "empty_rows": 1} == log.counts
    with pytest.raises(InputError, match="4 of 7 rows are malformed"):
        read_log(MALFORMED, max_reject_share=0.5)


def test_lines_of_malformed_json_are_found(read_log, tmp_path):
    good = '{"user": "u", "item": "a"}'
    (tmp_path / "log.jsonl").write_text(f'{good}\n\n{{"user": \n[1]\n{{"user": "v"}}\n{good}\n')
    rejects = read_log(tmp_path / "log.jsonl", max_reject_share=0.9).rejects
    assert [reject["line"] for reject in rejects] == [3, 4, 5]


def test_stray_quotes_can_be_plain_text(read_log):
    text = 'user\titem\nu\t"Weird Al" live\n'
    with pytest.raises(InputError, match=r"line 2.*--no-quotes"):
        read_log(text)
    assert read_log(text, quotes=False).events == [("u", '"Weird Al" live')]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("log.csv", b"", "is empty"),
        ("log.csv", b"user,item\n", "no rows"),
        ("log.csv", b"user,item,item\n1,2,3\n", "repeats 'item'"),
        (
            "log.csv",
            b"user,sku,product_id\n1,2,3\n",
            "'product_id', 'sku' could each.*--item-column",
        ),
        ("log.csv", b"who,item\nann,b\n", "usual name for the user id.*--user-column"),
        ("log.csv", b"user,item,rating\n1,2,3\nTotal,,3\n", "line 3: the row is a total"),
        ("log.csv", b"user,item\n1," + b"x" * 1_001 + b"\n", "limit of 1000 bytes"),
        ("log.csv", b"user,item" + b"".join(b",c%d" % n for n in range(5_000)), "limit of 5,000"),
        ("log.csv.gz", gzip.compress(CLEAN.encode())[:-9], "not a whole gzip"),
        ("log.parquet", b"PAR1 cut short by a failed export", "could not be read"),
        ("log.xlsx", b"not a workbook", "not a readable workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_input_is_refused_with_its_cause(read_log, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_log(tmp_path / name)


def test_a_missing_file_names_its_flag(read_log, tmp_path):
    with pytest.raises(InputError, match=r"nothing\.csv: no file.*--interactions"):
        read_log(tmp_path / "nothing.csv")


def test_event_types_weigh_counts_and_unknown_ones_are_not_guessed(read_log):
    text = "visitorid,itemid,event,qty\nu,a,View,\nu,a,purchase,2\nu,b,gripe,1\nu,c,impression,1\n"
    with pytest.raises(InputError, match=r"'gripe' have no weight.*--event-weights\.gripe"):
        read_log(text)

    log = read_log(text, event_weights={"gripe": -5, "view": 0.5})
    assert log.events == [("u", "a", 0.5), ("u", "a", 10), ("u", "b", -5)]
    assert log.counts["weightless_events"] == 1


@pytest.mark.parametrize("times", [("20240131", "20240201"), ("45322.0000", "45323.0000")])
def test_other_numbers_are_not_taken_for_epoch_seconds(read_log, times):
    events = read_log("user,item,date\nu,a,{}\nu,b,{}\n".format(*times)).events
    assert events == [("u", "a", SECOND - 86_400), ("u", "b", SECOND)]


def test_equal_times_count_as_none(read_log):
    assert read_log("user,item,timestamp\nu,a,0\nu,b,0\n").events == [("u", "a"), ("u", "b")]
