"""<Sql> with a statement: named values, queries, look-ups and writes."""
import json
import socket
from decimal import Decimal

import pytest
from databases import on
from harness import crash_at

THREE = ("sqlite", "postgres", "mariadb")
SAY = '<Put Queue="Said"/>'
CRASH_POINTS = ("step:2", "prepared", "recorded", "committed outside", "decided")
JSON = '<Convert To="json"/>'


def each_tried(*steps):
    """Each item of the body says its result, or why it has failed."""
    return ["<ForEach><Try>", *steps, "<Catch><Map>return header.ErrorReason</Map></Catch></Try>", SAY, "</ForEach>"]


@pytest.fixture
def articles(db):
    money = "TEXT" if db.kind == "sqlite" else "DECIMAL(20,2)"
    db(f"CREATE TABLE article (sku VARCHAR(40) PRIMARY KEY, kind VARCHAR(9), price {money}, stock BIGINT)")
    db("INSERT INTO article VALUES ('007', 'tea', '1.10', 9007199254740993), ('7', 'tea', '2.00', NULL)")


@on(*THREE)
def test_values_are_bound_and_a_query_sees_the_writes_of_its_run(sql, db, articles):
    sql.steps('<Sql Value.sku="body.sku" Value.price="body.price" Value.n="body.n">',
              "INSERT INTO article VALUES (:sku, ':sku', :price, :n) -- not :this", "</Sql>",
              '<Sql Value.sku="body.sku">SELECT * /* nor :this */ FROM article WHERE sku = :sku</Sql>', JSON, SAY)
    sku = "x'); DROP TABLE article; -- é?"
    [said] = sql.feed(json.dumps({"sku": sku, "price": 0, "n": None}).replace(" 0,", " 12345678901234567.80,"),
                      '{"sku": "b", "price": 1}')
    price = "12345678901234567.80" if db.kind == "sqlite" else Decimal("12345678901234567.80")
    assert json.loads(said, parse_float=Decimal) == [{"sku": sku, "kind": ":sku", "price": price, "stock": None}]
    [reason] = sql.reasons()
    assert "Main.flow:3" in reason and "body.n" in reason and "missing" in reason
    assert len(db("SELECT * FROM article")) == 3


@on(*THREE)
def test_a_number_is_a_number_and_a_text_is_a_text(sql, db, articles):
    db("CREATE TABLE sale (price DECIMAL(20,2), qty INT)")
    db("INSERT INTO sale VALUES (1.5, 2), (9.5, 2), (9.5, 3)")
    cast = "CAST(:more AS NUMERIC)" if db.is_postgres else ":more"
    sql.steps('<Sql Value.least="body.least" Value.n="1" Into="body.large">',
              "SELECT qty FROM sale WHERE price * qty > :least ORDER BY qty LIMIT :n</Sql>",
              '<Sql Value.sku="body.sku" Into="body.found" Expect="ANY">SELECT sku FROM article WHERE sku = :sku</Sql>',
              '<Sql Value.p="body.p" Into="body.priced">SELECT sku FROM article WHERE price = :p</Sql>',
              f'<Sql Value.more="body.more">UPDATE article SET stock = stock + {cast}</Sql>', SAY)
    [said] = sql.feed('{"least": 3.5, "sku": 7, "p": 1.10, "more": 2}')
    assert said.endswith('"large":{"qty":2},"found":[{"sku":"7"}],"priced":{"sku":"007"}}')
    assert db.values("SELECT stock FROM article WHERE sku = '007'") == [9007199254740995]


@on(*THREE)
def test_a_look_up_keeps_the_body_and_needs_just_one_row(sql, articles):
    sql.steps(*each_tried('<Sql Value.key="body.key" Into="body.article">',
                          "SELECT sku, stock FROM article WHERE sku = :key OR kind = :key</Sql>"))
    found, none, several = sql.feed('[{"key": "007", "n": 1.50}, {"key": "8"}, {"key": "tea"}]')
    assert found == '{"key":"007","n":1.50,"article":{"sku":"007","stock":9007199254740993}}'
    assert 'no row for :key = "8"' in none and "found 2 rows" in several


@on(*THREE)
def test_a_senders_header_never_passes_for_a_value_that_was_not_found(sql, articles):
    sql.steps('<Sql Value.sku="body.sku" Into="header" Expect="OPTIONAL">',
              "SELECT kind, stock FROM article WHERE sku = :sku</Sql>",
              "<Map>return {header.RowCount, header.kind or 'none', header.stock or 'none', body.sku}</Map>", SAY)
    said = sql.feed('{"sku": "007"}', '{"sku": "7"}', '{"sku": "8"}', kind="forged", stock="5")
    assert [[str(part) for part in json.loads(one)] for one in said] == [
        ["1", "tea", "9007199254740993", "007"], ["1", "tea", "none", "7"], ["0", "none", "none", "8"]]


@on(*THREE)
def test_a_look_up_finds_no_row_by_a_value_that_it_misreads(sql, db):
    db("CREATE TABLE sale (n INT, day DATE)")
    db("INSERT INTO sale VALUES (12, '2026-01-02')")
    sql.steps(*each_tried('<Sql Value.n="body[1]" Value.day="body[2]" Into="body">',
                          "SELECT n FROM sale WHERE n = :n AND day = :day</Sql>"))
    found, number, day = sql.feed('[["12", "2026-01-02"], ["12abc", "2026-01-02"], [12, "01.02.2026"]]')
    assert found == '{"n":12}' and "12abc" in number and "01.02.2026" in day


@on(*THREE)
def test_a_write_gives_what_it_returns(sql, db, articles):
    sql.steps('<Sql Value.sku="body.sku" Into="body">DELETE FROM article WHERE sku = :sku RETURNING kind</Sql>', SAY)
    assert sql.feed('{"sku": "7"}', '{"sku": "7"}') == ['{"kind":"tea"}']
    assert "no row" in sql.reasons()[0] and db.values("SELECT sku FROM article") == ["007"]


def test_casts_arrays_json_and_functions_that_write_in_postgresql(sql, db):
    db("CREATE TABLE doc (body JSONB, grid INT[]); CREATE SEQUENCE ids")
    sql.steps('<Sql Json.all="body" Value.n="body.n">WITH new AS (INSERT INTO doc VALUES',
              "(:all::jsonb, '{{1,2},{3,4}}') RETURNING *) SELECT body ?? 'n' AS has, :n::int + 1 AS n FROM new</Sql>",
              JSON, SAY, """<Sql Writes="TRUE" Into="body">SELECT nextval('ids') AS id</Sql>""", SAY)
    assert sql.feed('{"n": 1, "l": [1.10]}') == ['[{"has":true,"n":2}]', '{"id":1}']
    assert db("SELECT body::text, grid FROM doc") == [('{"l": [1.10], "n": 1}', [[1, 2], [3, 4]])]


@on("sqlite")
def test_check_finds_each_mistake(sql):
    mistakes = {
        "<Sql>SELECT :sku</Sql>": ':sku has no value; give it one, as in Value.sku="body.sku"',
        """<Sql Value.sku="body.sku">SELECT ':sku'</Sql>""": "Value.sku is not used",
        "<Sql>SELECT * FROM a WHERE sku = '{{body.sku}}'</Sql>": 'write :name there, without quotes, and Value.name="b',
        "<Sql>SELECT ?</Sql>": "write :name in place of ?",
        "<Sql>SELECT 1; SELECT 2</Sql>": "must be one statement",
        '<Sql Into="body.a">DELETE FROM a</Sql>': "needs a statement that gives rows",
        '<Sql Into="price">SELECT 1</Sql>': "is not header, header.NAME",
        '<Sql Source="Stok">SELECT 1</Sql>': 'no data source "Stok"',
        '<Sql Upsert="a"/>': "needs Key",
        '<Sql Upsert="a; DROP TABLE b" Key="k"/>': "is not a name",
        '<Sql Upsert="{{body.table}}" Key="k"/>': "takes no {{...}}",
        "<Sql/>": "give either a statement",
    }
    sql.steps(*mistakes)
    said = sql.refuse("check").splitlines()
    for line, words in enumerate(mistakes.values(), 3):
        assert any(f"Main.flow:{line}:" in one and words in one for one in said), (words, said)


@on(*THREE)
@pytest.mark.parametrize("write", [
    ['<Sql Value.n="body.n">INSERT INTO sale VALUES (:n)</Sql>'],
    ['<Map>header.N = body.n</Map><StatementsFromXml SQL="INSERT INTO sale VALUES (?)" Column_1="header:N"/>',
     "<RunStatements/>"]], ids=["sql", "statements"])
def test_a_bad_row_is_undone_with_its_item_and_the_others_commit(sql, db, write):
    db("CREATE TABLE sale (n INT PRIMARY KEY CHECK (n > 0))")
    db("CREATE TABLE tried (n INT)")
    sql.steps('<ForEach><Try><Sql Value.n="body.n">INSERT INTO tried VALUES (:n)</Sql>', *write,
              f"<Catch>{SAY}</Catch></Try></ForEach>")
    items = [[0, 1, 1, 2, -1], [-2, 3, 2, 4]]
    said = sql.feed(*(json.dumps([{"n": n} for n in one]) for one in items))
    assert [json.loads(one)["n"] for one in said] == [0, 1, -1, -2, 2] and sql.reasons() == []
    assert sorted(db.values("SELECT n FROM sale")) == sorted(db.values("SELECT n FROM tried")) == [1, 2, 3, 4]


def test_a_statement_past_its_timeout_is_caught_and_earlier_writes_stay(sql, db):
    db("CREATE TABLE sale (n INT)")
    sql.steps("<Sql>INSERT INTO sale VALUES (1)</Sql>",
              f'<Try><Sql Timeout="300ms">SELECT pg_sleep(600)</Sql><Catch>{SAY}</Catch></Try>')
    assert sql.feed("{}") == ["{}"] and db.values("SELECT n FROM sale") == [1]


@on("sqlite")
def test_a_constraint_that_rolls_all_back_parks_its_input_and_no_other(sql, db):
    db("CREATE TABLE sale (n INT UNIQUE ON CONFLICT ROLLBACK)")
    sql.steps('<ForEach><Try><Sql Value.n="body">INSERT INTO sale VALUES (:n)</Sql>',
              f"<Catch>{SAY}</Catch></Try></ForEach>")
    assert sql.feed("[1]", "[2, 2]", "[3]") == [] and db.values("SELECT n FROM sale") == [1, 3]
    assert "with ROLLBACK" in sql.reasons()[0]


@on("postgres", "mariadb")
def test_a_database_that_is_down_is_waited_for_unless_a_try_gives_up(sql, db, tmp_path):
    spare = f'<param name="Spare.DBURI" value="jdbc:sqlite:{tmp_path}/spare.db"/>'
    sql.edit("etc/sluice.xml", '<component name="database">', f'<component name="database">{spare}')
    sql.do("db", "run", "--source", "Spare", stdin="CREATE TABLE sale (n INT)")
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        sql.edit("etc/sluice.xml", str(db.server.port), str(refusing.getsockname()[1]))
        insert = 'Value.n="body">INSERT INTO sale VALUES (:n)</Sql>'
        sql.steps(f"<ForEach><Sql {insert}</ForEach>")
        assert sql.feed("[1, 2]") == [] and sql.depth("In") == 1 and sql.reasons() == []
        sql.steps(f'<ForEach><Try GiveUpAfter="0s"><Sql {insert}<Catch><Sql Source="Spare" {insert}',
                  f"<Map>return header.ErrorKind</Map>{SAY}</Catch></Try></ForEach>")
        assert sql.feed() == ["unavailable"] * 2
    assert sql.do("db", "query", "--source", "Spare", "SELECT * FROM sale").count("<row>") == 2


@on(*THREE)
def test_a_write_happens_once_wherever_the_host_dies(sql, db):
    db("CREATE TABLE sale (n INT)")
    sql.steps('<ForEach><Sql Value.n="body">INSERT INTO sale VALUES (:n)</Sql></ForEach>', SAY)
    assert sql.ask("check")["flows"][0]["guarantee"] == "exactly once"
    for number, point in enumerate(CRASH_POINTS):
        sql.put("In", f"[{number}]", ContentType="application/json")
        assert sql.attempt("run", "--until-idle", env=crash_at(point)).returncode < 0
        sql.run()
    assert sorted(db.values("SELECT n FROM sale")) == list(range(len(CRASH_POINTS)))
    assert sql.depth("Said") == len(CRASH_POINTS)


def test_all_the_items_of_a_run_share_their_prepared_statements(sql, db):
    db("CREATE TABLE sale (n INT PRIMARY KEY CHECK (n % 10 > 0))")
    sql.steps('<Sql>DELETE FROM sale</Sql><ForEach><Try><Sql Upsert="sale" Key="n"/>',
              '<Sql Value.n="body.n" Into="header">SELECT n FROM sale WHERE n = :n</Sql><Catch><Stop/></Catch></Try>',
              '</ForEach><Sql Into="body">SELECT count(*) AS statements, max(generic_plans + custom_plans) AS uses',
              "FROM pg_prepared_statements WHERE statement ~ '(INTO|FROM) [s]ale'</Sql>", SAY)
    [said] = sql.feed(json.dumps([{"n": n} for n in range(1, 201)]))
    assert json.loads(said) == {"statements": 2, "uses": 200}
