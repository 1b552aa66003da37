import base64
import datetime
import hashlib
import hmac
import json
import re
import uuid
import zoneinfo

from mapping_site import Parked, chunk


def test_numbers_are_read_and_written_as_people_type_them(site):
    typed = {"1.234,50": "1234.50", "1,234.50": "1234.50", "1 234,5": "1234.5", "1\u202f234\u00a0567": "1234567",
             "1'234.50": "1234.50", "12,34,567.8": "1234567.8", "1.234.567": "1234567", "0,125": "0.125", ",5": "0.5",
             "(12.50)": "-12.50", "12,50-": "-12.50", "\u22123": "-3", " +007 ": "7", "1234.567": "1234.567"}
    refused = ["31.12.2026", "1,2,3", "", "-", "12 kg", "1.234,5.6", "--1", "1e5", "1 2"]
    site.expect_values({
        **{f'decimal.parse("{text}")': number for text, number in typed.items()},
        **{f"decimal.parse('{text}')": Parked("a number") for text in refused},
        "decimal.parse(body.amount)": Parked('body.amount is the text "1.234"', "name the decimal point"),
        "{decimal.parse(body.amount, ','), decimal.parse(body.amount, '.')}": "[1234,1.234]",
        "decimal.parse('1.5', ',')": Parked('with the decimal point ","'),
        "{decimal.round(2.5), decimal.round(-2.5), decimal.round(2.5, 0, 'half_even'), decimal.round(1, 2)}":
            "[3,-3,2,1.00]",
        "{decimal.round(1.01, 1, 'up'), decimal.round(-1.09, 1, 'down'), decimal.round(1250, -2), decimal.trim(1.50)}":
            "[1.1,-1.0,1300,1.5]",
        "decimal.format(-1234567.505, 2, ',', '.') .. ' ' .. decimal.format(-123, nil, '.', ',')": "-1.234.567,51 -123",
    }, '{"amount": "1.234"}')


def test_dates_are_read_as_people_type_them(site):
    typed = {"31.12.2026": "2026-12-31", "1.2.2026 7:05": "2026-02-01T07:05:00", "20261231": "2026-12-31",
             "2026/12/31": "2026-12-31", "31-DEC-2026": "2026-12-31", "December 31, 2026": "2026-12-31",
             " 2026-12-31 23:59:59.123456789 ": "2026-12-31T23:59:59.123456789", "9999-12-31": "9999-12-31",
             "2026-12-31T10:00:00+05:30": "2026-12-31T10:00:00+05:30", "2026-12-31T10:00Z": "2026-12-31T10:00:00Z",
             "2026-12-31 10:00:00-03": "2026-12-31T10:00:00-03:00",
             "Thu, 31 Dec 2026 10:00:00 GMT": "2026-12-31T10:00:00Z"}
    refused = ["01/02/2026", "31.12.26", "30.02.2026", "2026-13-01", "2026-12-31T25:00", "", "2026-12-31T10:00 CET"]
    site.expect_values({
        **{f"date.parse('{text}')": written for text, written in typed.items()},
        **{f"date.parse('{text}')": Parked("a date such as") for text in refused},
        "date.parse('01/02/26', '%m/%d/%y'):format('%d %B %Y')": "02 January 2026",
        "date.parse('2026.365 1:05 PM -0700', '%Y.365 %I:%M %p %z')": "2026-01-01T13:05:00-07:00",
    })


def test_dates_follow_the_calendar_and_the_zone(site):
    berlin = "date.parse('2026-03-28 12:00', nil, 'Europe/Berlin')"
    site.expect_values({
        f"{berlin}:add{{days = 1}}": "2026-03-29T12:00:00+02:00",
        f"{berlin}:add{{hours = 24}}": "2026-03-29T13:00:00+02:00",
        f"{berlin}:in_zone('America/New_York')": "2026-03-28T07:00:00-04:00",
        f"{berlin}:in_zone('+05:30')": "2026-03-28T16:30:00+05:30",
        f"{berlin}:start_of('day'):in_zone('UTC')": "2026-03-27T23:00:00Z",
        f"{{{berlin}.unix, {berlin}.weekday, {berlin}:start_of('week'), {berlin}:start_of('month')}}":
            '[1774695600,6,"2026-03-23","2026-03-01"]',
        f"{{{berlin} == '2026-03-28T11:00Z', {berlin} < '29.03.2026', {berlin} == '2026-03-28'}}": "[true,true,true]",
        "date.parse('2050-07-01 12:00', nil, 'Europe/Berlin')": "2050-07-01T12:00:00+02:00",
        "date.parse('2026-10-25 02:30', nil, 'Europe/Berlin')": "2026-10-25T02:30:00+02:00",
        "{date.add('2028-01-31', {months = 1}), date.add('2026-01-01', {days = -1})}": '["2028-02-29","2025-12-31"]',
        "{date.days_between('2026-12-24', '1.1.2027'), date.seconds_between('1.1.2027', '1.1.2027 0:01:00.5')}":
            "[8,60.5]",
        "date.from_unix(1798761600123 / 1000)": "2027-01-01T00:00:00.123Z",
        "date.parse('2026-03-29 02:30', nil, 'Europe/Berlin')": Parked("skip 2026-03-29 02:30"),
        "date.parse('2026-03-28 12:00'):in_zone('UTC')": Parked("has no time zone"),
        "date.now('Europe/Berlim')": Parked('"Europe/Berlim" is no time zone'),
        "date.now('../zoneinfo/UTC')": Parked("is no time zone"),
        "date.today():add{day = 1}": Parked('"day" is none of'),
        "date.today():add{years = math.maxinteger}": Parked("years 0 to 9999"),
        "date.from_unix(math.maxinteger)": Parked("years 0 to 9999"),
    })


def test_yesterday_is_that_of_the_hosts_zone_unless_another_is_named(site):
    def yesterdays():
        return [str(datetime.datetime.now(zoneinfo.ZoneInfo(zone)).date() - datetime.timedelta(1))
                for zone in ("Pacific/Kiritimati", "Pacific/Pago_Pago")]

    site.through(chunk("return {date.yesterday(), date.yesterday('Pacific/Pago_Pago')}"))
    before = yesterdays()
    [result] = site.outcomes("{}", env={"TZ": "Pacific/Kiritimati"})
    assert json.loads(result) in (before, yesterdays())


def test_patterns_mean_what_they_mean_in_lua(site):
    site.expect_values({
        "{('hello world'):find('o w')}": "[5,7]",
        "{('a.b'):find('.', 1, true)}": "[2,2]",
        "{('abc'):find('b', -1) or 0, ('abc'):find('', 10) or 0, ('abc'):find('()c()')}": "[0,0,3,3,3,4]",
        "{(' k = v '):match('^%s*(%w+)%s*=%s*(.-)%s*$')}": '["k","v"]',
        "{('xab'):match('^ab') or 0, ('xab'):match('^ab', 2), ('a$b'):match('a$b'), ('a\\n'):match('a$') or 0}":
            '[0,"ab","a$b",0]',
        "{('f(a(b)c) g'):match('%b()'), ('|a|b|'):match('%b||')}": '["(a(b)c)","|a|"]',
        "{('THE (quick) fox'):gsub('%f[%a]%a+%f[%A]', '<%0>')}": '["<THE> (<quick>) <fox>",3]',
        "{('a\\0z'):gsub('%z', '-'), ('a\\0z'):match('%Z+')}": '["a-z","a"]',
        """{('say "hi" it'):match([[(["'])(.-)%1]])}""": r'["\"","hi"]',
        "{('a-]^b'):gsub('[]^-]', '')}": '["ab",3]',
        "{('abc'):gsub('', '-')}": '["-a-b-c-",4]',
        "{('abc d'):gsub('%w*', 'x')}": '["x x",2]',
        "{('aaa'):gsub('^a', '%%')}": '["%aa",1]',
        "{('a b c'):gsub('%a', {a = 1.50, b = false}, 2)}": '["1.50 b c",2]',
        "('a=1, b=2'):gsub('(%a)=(%d)', function(k, v) return v * 2 .. k end)": "2a, 4b",
        "(function() local t = {} for x in ('a,,b'):gmatch('[^,]*') do t[#t + 1] = x end return t end)()":
            '["a","","b"]',
        "('a'):find('[a')": Parked("malformed pattern"),
        "('a'):gsub('a', '%2')": Parked("no capture 2"),
    })


def test_texts_and_regular_expressions_know_utf_8(site):
    site.expect_values({
        "{('Müller é'):upper(), ('ÄΩ'):lower(), utf8.sub('größer', 3, -3), utf8.len('größer')}":
            '["MÜLLER É","äω","öß",6]',
        "{(' a '):trim(), ('a;;b'):split(';'), ('1.2'):replace('.', '%'), ('ab'):rep(3, '-')}":
            '["a",["a","","b"],"1%2","ab-ab-ab"]',
        "{('abc'):starts_with('ab'), ('abc'):ends_with('b'), ('a.c'):contains('.')}": "[true,false,true]",
        r"{regex.test('Öl', [[^\w{2}$]]), regex.test('a\n', '^a$'), regex.match('x', 'y') or 0}": "[true,false,0]",
        r"{regex.match('AB-12', [[(\D+)-(x)?(\d+)]])}": '["AB",null,"12"]',
        r"{regex.all('a1 b22', [[\d+]]), regex.all('a1 b22', [[(\w)(\d+)]])}": '[["1","22"],[["a","1"],["b","22"]]]',
        r"regex.replace('31.12.', [[(?<day>\d+)\.(\d+)\.]], '$2/${day} $$')": "12/31 $",
        r"{regex.split('a, b;c', [[[,;]\s*]]), regex.split('äö', '')}": '[["a","b","c"],["ä","ö"]]',
        "regex.test('a', '(')": Parked("missing closing parenthesis"),
        r"regex.test('\xff', 'a')": Parked("not UTF-8"),
    })


def test_lists_and_records(site):
    body = '[{"k": "b", "n": 1.10}, {"k": "a", "n": "10"}, {"k": "b", "n": 9}]'
    site.expect_values({
        "{list.sum(body, 'n'), list.sum({}), list.map(body, 'k')}": '[20.10,0,["b","a","b"]]',
        "list.map(list.filter(body, function(x) return x.n > 5 end), 'n')": '["10",9]',
        "{list.find(body, function(x) return x.k == 'a' end).n, list.find(body, 'z') or 0}": '["10",0]',
        "list.group(body, 'k')": '{"b":[{"k":"b","n":1.10},{"k":"b","n":9}],"a":[{"k":"a","n":"10"}]}',
        "{list.map(list.sort(body, 'k'), 'n'), list.map(list.sort(body, 'n'), 'n')}": '[["10",1.10,9],[1.10,9,"10"]]',
        "{list.sort{'10', '9'}, list.sort{'1a', '9', '10'}}": '[["9","10"],["10","1a","9"]]',
        "{list.unique{1.0, 2, 1.00}, list.contains({1.50}, 1.5), list.contains({}, 1)}": "[[1.0,2],true,false]",
        "{list.of(body[1].z), list.of(body[1].k), #list.of(body[1]), #list.of(body)}": '[[],["b"],1,3]',
        "{record.merge(body[1], {z = 1, k = 2}), record.keys(body[1])}": '[{"k":2,"n":1.10,"z":1},["k","n"]]',
    }, body)


def test_encodings_hashes_and_ids(site):
    data = "größe?>".encode()
    site.expect_values({
        **{f"hash.{name}(body)": hashlib.new(name, data).hexdigest() for name in ("md5", "sha1", "sha256", "sha512")},
        "hash.hmac_sha256('key', body)": hmac.digest(b"key", data, "sha256").hex(),
        "base64.encode(body)": base64.b64encode(data).decode(),
        f"base64.decode('{base64.urlsafe_b64encode(data + b'!').decode().rstrip('=')}')": "größe?>!",
        "base64.decode('a')": Parked("base64"),
        "hex.encode(body) .. hex.decode('4A6b')": data.hex() + "Jk",
        "url.encode(body) .. url.decode('%20a')": "gr%C3%B6%C3%9Fe%3F%3E a",
        "uuid.v5(body)": str(uuid.uuid5(uuid.NAMESPACE_URL, data.decode())),
        """{json.encode{b = 1.10, a = null}, json.decode('{"n": 1.10}').n * 2}""": r'["{\"b\":1.10,\"a\":null}",2.20]',
    }, data, read="<Read/>")


def test_each_id_is_new(site):
    site.through(chunk("return uuid.v4() .. ' ' .. uuid.v7()"))
    ids = " ".join(site.outcomes("1", "1")).split()
    assert len(set(ids)) == 4 and all(re.fullmatch("[0-9a-f-]{36}", one) for one in ids)
    assert [uuid.UUID(one).version for one in ids] == [4, 7, 4, 7]
