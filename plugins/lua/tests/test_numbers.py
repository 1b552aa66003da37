import decimal
import json
import random

from mapping_site import Parked, chunk

NUMBERS = """{"id": 9007199254740993, "big": 123456789012345678901234567890, "price": 1.10, "zero": 0.00, "qty": 3,
              "max": 9223372036854775807, "min": -9223372036854775808, "tiny": 1e-99999, "cell": " 007.50 ",
              "ten": "10", "nine": "9", "word": "ten", "german": "1,50", "none": null, "list": [1.5, -2, 10, 0.25]}"""


def test_arithmetic_is_exact(site):
    site.expect_values({
        "body.price * 3": "3.30",
        "body.price * 1.19": "1.3090",
        "0.1 + 0.2": "0.3",
        "body.id + 0.0": "9007199254740993.0",
        "body.id / 1": "9007199254740993",
        "body.max + 1": "9223372036854775808",
        "body.max + 1 - 1": "9223372036854775807",
        "body.max * body.max": str((2**63 - 1) ** 2),
        "{-body.min, body.min // -1, body.min % -1, math.abs(body.min)}": f"[{2**63},{2**63},0,{2**63}]",
        "body.big + 1": "123456789012345678901234567891",
        "99999999999999999999": "99999999999999999999",
        "{7 / 2, 6 / 2, 7.50 / 3, 1 / 8, -1 / 4, 0 / 3}": "[3.5,3,2.50,0.125,-0.25,0]",
        "2 / 3": "0." + "6" * 33 + "7",
        "{-7 // 2, -7 % 2, 7.5 // 2, 7.5 % -2}": "[-4,1,3,-0.5]",
        "{2 ^ 70, 1.1 ^ 2, 2 ^ -2, 9 ^ 0.5, -2 ^ 2, 2 ^ 3 ^ 2}": f"[{2**70},1.21,0.25,3,-4,512]",
        "{1e3, 1.5e-3, .5, 5., 0x10, 6 & 3, 4.0 | 1, ~0, 1 << 4}": "[1000,0.0015,0.5,5,16,2,5,-1,16]",
        "{body.cell * 2, body.ten + body.nine}": "[15.00,19]",
        "{body.tiny, body.tiny > 0}": "[1e-99999,true]",
        "body.tiny + 1": Parked("more than 10000 digits"),
        "9 ^ 9 ^ 9": Parked("more than 10000 digits"),
        "body.price / body.zero": Parked("division by zero"),
        "1 // 0": Parked("division by zero"),
        "body.word * 2": Parked('body.word is the text "ten", not a number'),
        "body.german * 2": Parked('body.german is the text "1,50", not a number; decimal.parse reads'),
        "1 + body.none": Parked("body.none is null, not a number"),
        "{x = math.sqrt(-1)}": Parked("result.x is infinite or NaN"),
    }, NUMBERS)


def test_numbers_compare_by_their_value(site):
    true = ["body.price == 1.1", "1.100 == body.price", "body.zero == 0", "not (body.zero ~= 0)", "0.1 + 0.2 == 0.3",
            "body.id ~= 9007199254740992", "body.id > 9007199254740992.5", "body.big > body.max", "-1.5 < -1.25",
            "body.price < math.huge", "-math.huge < body.big", "body.ten == 10", "body.ten > 9", "body.cell == 7.5",
            "body.ten > body.nine", "'apple' < 'banana'", "body.word ~= 10", "'1.0' ~= '1'", "math.sqrt(2.25) == 1.5",
            "({[1.10] = true})[body.price + 0.000]", "({'a', 'b'})[4.0 / 2] == 'b'"]
    site.expect_values({**dict.fromkeys(true, "true"), "body.word > 1": Parked("body.word is the text")}, NUMBERS)


def test_the_standard_functions_know_decimals(site):
    site.expect({
        "return {math.floor(body.price), math.ceil(body.price), math.floor(-0.5), math.floor(body.big + 0.5)}":
            "[1,2,-1,123456789012345678901234567890]",
        "return math.floor(0.29 * 100)": "29",
        "return {math.max(1, body.price, '0.5'), math.min(table.unpack(body.list)), math.abs(-1.50)}": "[1.10,-2,1.50]",
        "return {math.fmod(-7.5, 2), math.fmod(7, -2), math.tointeger(3.0), math.modf(-1.25)}": "[-1.5,1,3,-1,-0.25]",
        "return {type(body.price), math.type(body.price), math.type(body.id)}": '["number","decimal","integer"]',
        "return {tonumber('1.10'), tonumber('ff', 16), tonumber('0x10'), tonumber('x') or 0, tonumber(body.no) or 0}":
            "[1.10,255,16,0,0]",
        "return tonumber('18446744073709551616')": "18446744073709551616",
        "return tonumber('10000000000000000', 16)": Parked("64 bits"),
        "return body.price .. '/' .. tostring(body.big) .. '/' .. 3 / 2": "1.10/123456789012345678901234567890/1.5",
        "return ('%.2f %d %05d %8.1f|%-5s|%+d'):format(2.675, body.big, -42, body.price, 'äö', 3.0)":
            "2.68 123456789012345678901234567890 -0042      1.1|äö   |+3",
        "return ('%s %x %.1e %q 5%%'):format(body.price, 255.0, 1500, 'a')": '1.10 ff 1.5e+03 "a" 5%',
        "return string.format('%d', 1.5)": Parked("a whole number"),
        "table.sort(body.list) return table.concat(body.list, ' ')": "-2 0.25 1.5 10",
        "local all = {} for i = 1, body.qty / 1.5 do all[i] = ('abc'):sub(i, 2.0) end return all": '["ab","b"]',
        "return body.id:sub(1, 4)": "9007",
        "local all = {} for x = 0.3, 0, -0.1 do all[#all + 1] = x end return all": "[0.3,0.2,0.1,0.0]",
    }, NUMBERS)


def test_random_sums_products_and_quotients_are_those_of_another_implementation(site):
    dice = random.Random(23)

    def number():
        return decimal.Decimal(dice.choice([-1, 1]) * dice.randrange(1, 10 ** dice.randint(1, 15))).scaleb(
            -dice.choice([0, 0, 1, 2, 9]))

    pairs = [(number(), number()) for _ in range(500)]
    site.through(chunk("""return list.map(body, function(p) local a, b = p[1], p[2]
        return {a + b, a - b, a * b, a / b, a // b, a % b, decimal.round(a, 1, "half_even"), a < b} end)"""))
    [result] = site.outcomes("[" + ",".join(f"[{a:f},{b:f}]" for a, b in pairs) + "]")
    with decimal.localcontext(prec=200):
        for (a, b), found in zip(pairs, json.loads(result, parse_float=decimal.Decimal), strict=True):
            quotient = a / b if len((a / b).as_tuple().digits) < 150 else decimal.Context(prec=34).divide(a, b)
            floor = (a / b).to_integral(decimal.ROUND_FLOOR)
            assert found == [a + b, a - b, a * b, quotient, floor, a - floor * b, round(a, 1), a < b], (a, b)
