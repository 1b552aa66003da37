"""Rows decode to JSON and encode back."""
import datetime
import json
import random
import struct
from decimal import Decimal

import pytest
from databases import on

SAY = '<Put Queue="Said"/>'
TYPES = {
    "sqlite": ("TEXT", "BLOB", "TEXT"),
    "postgres": ("NUMERIC", "BYTEA", "TIMESTAMP"),
    "mariadb": ("DECIMAL(40,12)", "BLOB", "DATETIME(6)"),
}


def random_row(draw, number):
    def real():
        value = struct.unpack("d", draw.randbytes(8))[0]
        return value if 1e-300 < abs(value) < 1e300 else 0.1

    digits = draw.randrange(-10 ** 27, 10 ** 27) // 10 ** draw.randrange(27)
    moment = datetime.datetime(1999, 1, 1) + datetime.timedelta(microseconds=draw.randrange(10 ** 15))
    values = [draw.choice([2 ** 63 - 1, -2 ** 63, 0, draw.randrange(-2 ** 63, 2 ** 63)]),
              f"{Decimal(digits).scaleb(-draw.randrange(13)):f}",
              draw.choice([real(), draw.random(), 2.0]), draw.randbytes(draw.randrange(9)), str(moment),
              "".join(draw.choices(["007", "null", " ", "\r\n", "\x01", '"', "\\", "<&>", "é😀"], k=draw.randrange(4)))]
    return [number, *(None if draw.random() < 0.15 else value for value in values)]


@on("sqlite", "postgres", "mariadb")
@pytest.mark.parametrize("seed", [1])
def test_rows_pass_through_map_unchanged_and_on_to_other_tables(sql, db, seed):
    decimal, binary, moment = TYPES[db.kind]
    for table in ("first", "inserted", "upserted"):
        db(f"CREATE TABLE {table}_rows (z INT PRIMARY KEY, big BIGINT, amount {decimal}, f DOUBLE PRECISION, "
           f"data {binary}, at {moment}, a TEXT)")
    draw = random.Random(seed)
    marks = ", ".join(["?" if db.kind == "sqlite" else "%s"] * 7)
    db.connection.cursor().executemany(f"INSERT INTO first_rows VALUES ({marks})",
                                       [random_row(draw, number) for number in range(120)])
    query = "<Sql>SELECT * FROM first_rows ORDER BY z</Sql>"
    sql.steps(query, "<SerializeRows/>", SAY,
              query, '<Map As="rows">return body</Map>', "<SerializeRows/>", SAY,
              query, '<ForEach Collect="rows"><Map>return body</Map></ForEach>', "<SerializeRows/>", SAY,
              query, "<Map>return body</Map>", '<Sql Upsert="upserted_rows" Key="z"/>', '<Convert To="rows"/>',
              '<SerializeRows Format="XPDINTEG_DBXML" Table="inserted_rows"/>', "<StatementsFromDbXml/>",
              "<RunStatements/>")
    said = sql.feed("{}")
    assert sql.reasons() == [] and said[0].count("<row>") == 120 and said == [said[0]] * 3
    wanted = db("SELECT * FROM first_rows ORDER BY z")
    assert db("SELECT * FROM inserted_rows ORDER BY z") == db("SELECT * FROM upserted_rows ORDER BY z") == wanted


def test_each_type_has_its_form_in_json(sql):
    sql.steps("""<ReadRows SQL="SELECT 1.10 AS d, '1.10' AS t, true AS b, NULL AS n, 'NaN'::float AS f,""",
              """'\\x0001'::bytea AS x, DATE '2026-12-31' AS day"/>""", '<Convert To="json"/>', SAY)
    assert sql.feed("{}") == [
        '[{"d":1.10,"t":"1.10","b":true,"n":null,"f":"NaN","x":{"base64":"AAE="},"day":"2026-12-31"}]']


@on("sqlite", "postgres", "mariadb")
def test_a_result_without_rows_still_has_its_columns(sql, db):
    db("CREATE TABLE sale (sku TEXT, amount INT)")
    query, csv = "<Sql>SELECT * FROM sale</Sql>", '<Convert To="csv"/>'
    sql.steps(query, csv, SAY, query, '<Map As="rows">return body</Map>', csv, SAY, query, '<Convert To="json"/>', SAY)
    *tables, records = sql.feed("{}")
    assert tables == ["sku,amount\r\n"] * 2 and json.loads(records) == []


@on("sqlite")
def test_two_columns_of_one_name_are_no_record(sql, db):
    db("CREATE TABLE a (n INT)")
    sql.steps("<Sql>SELECT 1 AS id, 2 AS id</Sql>", '<Convert To="json"/>', SAY)
    assert sql.feed("{}") == [] and 'two columns called "id"' in sql.reasons()[0]
