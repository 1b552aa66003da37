"""<Sql Upsert>, and the values that a column would not keep as they are."""
import datetime
import json
from decimal import Decimal

from databases import on

THREE = ("sqlite", "postgres", "mariadb")


def refusals(sql, step, records):
    """Tries each record alone, and gives the reason for each, or an empty text."""
    sql.steps(f"<ForEach Collect='json'><Try>{step}<Map>return {{''}}</Map>",
              "<Catch><Map>return {header.ErrorReason}</Map></Catch></Try></ForEach>", '<Put Queue="Said"/>')
    [said] = sql.feed("[" + ",".join(records) + "]")
    return [reason for [reason] in json.loads(said)]


@on(*THREE, "odbc-postgres")
def test_records_are_inserted_or_change_just_their_own_fields(sql, db):
    money = "TEXT" if db.kind == "sqlite" else "DECIMAL(22,4)"
    db(f"CREATE TABLE price (shop INT, sku VARCHAR(9), amount {money}, day DATE, ok BOOLEAN, PRIMARY KEY (shop, sku))")
    sql.steps('<Sql Upsert="price" Key="shop, sku"/>', "<Map>return {tostring(header.RowCount)}</Map>",
              '<Put Queue="Said"/>')
    assert sql.feed('{"shop": 1, "sku": "007", "amount": 1, "day": "2026-12-31", "ok": true}',
                    '[{"SKU": "007", "shop": 1.0, "amount": 12345678901234567.8901}, {"shop": 2, "sku": "007"},'
                    ' {"shop": 2, "sku": "007"}]', "[]") == ['["1"]', '["3"]', '["0"]']
    amount, day = "12345678901234567.8901", "2026-12-31"
    if db.kind != "sqlite":
        amount, day = Decimal(amount), datetime.date.fromisoformat(day)
    assert db("SELECT * FROM price ORDER BY shop") == [(1, "007", amount, day, True), (2, "007", None, None, None)]


@on(*THREE)
def test_one_bad_record_keeps_all_of_its_body_out_and_is_named(sql, db):
    db("CREATE TABLE stock (sku VARCHAR(9) PRIMARY KEY, n INT CHECK (n >= 0), secret INT)")
    sql.steps('<Sql Upsert="stock" Key="sku" Columns="n"/>')
    lines = '{"sku": "%s", "n": 1, "secret": 1, "other": []}\n{"sku": "b"%s}\n'
    sql.feed(lines % ("a", ', "n": 2'), lines % ("c", ', "n": -1'), lines % ("d", ""), type="application/jsonl")
    broken, missing = sql.reasons()
    assert "line 2" in broken and 'line 2: the field "n" is missing' in missing
    assert db("SELECT * FROM stock ORDER BY sku") == [("a", 1, None), ("b", 2, None)]


@on(*THREE)
def test_no_field_becomes_sql_and_no_other_row_is_changed(sql, db):
    db("CREATE TABLE person (id INT PRIMARY KEY, mail VARCHAR(9) UNIQUE, name VARCHAR(9))")
    db("INSERT INTO person VALUES (0, 'a@b', 'Ann')")
    cases = {'{"id": 1, "name) VALUES (1); --": 1}': "has no column", '{"id": 1, "mail": "a@b", "name": "Bob"}': "mail",
             '{"id": null, "name": "Bob"}': "is null", '{"name": "Bob"}': '"id" is missing',
             '{"id": "x", "name": "Bob"}': '"x"', '{"id": 1, "name": ["Bob"]}': "is a list",
             '{"id": 1, "name": "a", "NAME": "b"}': "two fields", "5": "must be a record"}
    for reason, words in zip(refusals(sql, '<Sql Upsert="person" Key="id"/>', cases), cases.values(), strict=True):
        assert words in reason
    assert db("SELECT * FROM person") == [(0, "a@b", "Ann")]


@on(*THREE)
def test_no_value_is_rounded_cut_or_misread(sql, db):
    db("CREATE TABLE a (id INT PRIMARY KEY, n INT, d DECIMAL(5,2), f DOUBLE PRECISION, day DATE, "
       "at TIMESTAMP(3) NULL, t VARCHAR(3))")
    cases = {'"n": 1.5': "would round", '"d": 1.239': "would round", '"d": "1,50"': "1,50", '"d": ""': '""',
             '"f": 0.12345678901234567890123': "would round", '"day": "01.02.2026"': "needs a date",
             '"day": "2026-02-30"': "needs a date"}
    if db.kind != "sqlite":
        cases |= {'"day": "2026-02-01 10:30"': "drop the time", '"at": "2026-02-01T10:30:00+01:00"': "time zone",
                  '"at": "2026-02-01 10:30:00.1234"': "round the seconds", '"t": "abc  "': "too short",
                  '"d": 1000': "overflow" if db.is_postgres else "Out of range"}
    records = [f'{{"id": 1, {field}}}' for field in cases]
    insert = " ".join(f'Value.{name}="body.{name} or null"' for name in ("id", "n", "d", "f", "day", "at", "t"))
    for step in ('<Sql Upsert="a" Key="id"/>',
                 f"<Sql {insert}>INSERT INTO a VALUES (:id, :n, :d, :f, :day, :at, :t)</Sql>"):
        good = '{"id": 2, "n": 2.00, "d": 1.230, "f": 0.1, "at": "2026-02-01T10:30:00.120000", "t": "äöü"}'
        *reasons, of_good = refusals(sql, step, [*records, good])
        for reason, words in zip(reasons, cases.values(), strict=True):
            assert words in reason
        assert (of_good, db("SELECT id, n, f, t FROM a")) == ("", [(2, 2, 0.1, "äöü")])
        db("DELETE FROM a")


CHANGED = {
    "sqlite": [("STRING", "007", "make a number"), ("UUID", "1234e5", "make a number"), ("STRING", "12", ""),
               ("JSON", "[1.10]", "")],
    "postgres": [("numeric(5,2)[]", "{1.2,1.239}", "would round"), ("name", "x" * 64, "too short"),
                 ('"char"', "ab", "too short"), ("numeric(5,2)[]", "{1.23,NULL}", ""), ("text[]", "{1.239}", "")],
    "mariadb": [("ENUM('5','x')", 2, "a place in its list"), ("SET('a','b')", 3, "a place in its list"),
                ("YEAR", 26, "needs a year"), ("BIT(8)", "x", "whole number"), ("BIT(2)", 4, "too long"),
                ("ENUM('5','x')", 5, ""), ("YEAR", 2026, "")],
}


@on(*THREE)
def test_a_rarer_type_changes_no_value_either(sql, db):
    cases = CHANGED[db.kind]
    db(f"CREATE TABLE a (id INT PRIMARY KEY, {', '.join(f'c{n} {case[0]}' for n, case in enumerate(cases))})")
    records = [json.dumps({"id": n, f"c{n}": value}) for n, (_, value, _) in enumerate(cases)]
    for reason, (_, _, words) in zip(refusals(sql, '<Sql Upsert="a" Key="id"/>', records), cases, strict=True):
        assert words in reason if words else reason == ""


@on("mariadb")
def test_a_bit_column_gets_the_number_and_not_its_digits(sql, db):
    db("CREATE TABLE a (id INT PRIMARY KEY, flag BIT(1), mask BIT(16))")
    records = ['{"id": 1, "flag": true, "mask": 5}', '{"id": 2, "flag": false, "mask": 258}']
    assert refusals(sql, '<Sql Upsert="a" Key="id"/>', records) == ["", ""]
    assert db("SELECT flag + 0, mask + 0 FROM a ORDER BY id") == [(1, 5), (0, 258)]


@on("sqlite")
def test_sqlite_does_not_compute_with_a_text_that_is_no_number(sql, db):
    db("CREATE TABLE a (n REAL, t TEXT)")
    db("INSERT INTO a VALUES (0, '')")
    step = """<Sql Value.n="body" Json.j="{t = 'x'}">UPDATE a SET n = n + :n, t = :j ->> '$.t'</Sql>"""
    comma, word, good = refusals(sql, step, ['"1,5"', '"many"', '"2.5"'])
    assert "is no number" in comma and "is no number" in word and good == ""
    assert db("SELECT * FROM a") == [(2.5, "x")]
