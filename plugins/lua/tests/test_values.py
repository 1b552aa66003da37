from mapping_site import Parked, chunk

ORDER = """{"id": 7, "none": null, "empty": {}, "nothing": [], "unit price": 2,
            "lines": [{"sku": "a", "price": 1.50}, {"sku": "b"}, {"sku": "c", "price": "free"}]}"""


def test_a_missing_field_is_named_wherever_it_would_vanish(site):
    missing = Parked("body.lines[2].price is missing")
    site.expect({
        "local sum = 0 for _, line in ipairs(body.lines) do sum = sum + line.price end": missing,
        "return {price = body.lines[2].price}": missing,
        "return {body.lines[2].price}": missing,
        "return 'costs ' .. body.lines[2].price": missing,
        "return tostring(body.lines[2].price)": missing,
        "return ('%s'):format(body.lines[2].price)": missing,
        "return body.lines[2].price": missing,
        "return body.lines[2].price > 1": missing,
        "return body.lines[2].price.net": missing,
        "return body.lines[2].price:upper()": missing,
        "return body.none or body.lines[2].price": missing,
        "header.Price = body.lines[2].price": missing,
        "local out = {} out.price = body.lines[2].price": missing,
        "local out = {} table.insert(out, body.lines[2].price)": missing,
        "local price = body.lines[2].price return {price = price}": missing,
        "local function text(x) return tostring(x) end return text(body.lines[2].price)": missing,
        "return list.sum(body.lines, 'price')": missing,
        "return body.lines[3].price * 2": Parked('body.lines[3].price is the text "free", not a number'),
        "return body.lines[4].sku": Parked("body.lines[4] is missing (in a list of 3)"),
        "return body['unit cost']": Parked('body["unit cost"] is missing', '"unit price"'),
        "return body.none.x": Parked("body.none is null"),
        "return 'x' .. body.none": Parked("body.none is null, not a text"),
        "for _ in ipairs(body.lines[1]) do end": Parked("body.lines[1] is a record, not a list"),
        "return header.Order": Parked("header.Order is missing"),
    }, ORDER)


def test_a_field_that_may_be_missing_can_be_tested(site):
    site.expect({
        "if body.note then return 'yes' end return 'no'": "no",
        "if body.none then return 'yes' end return 'no'": "no",
        "return {body.note or 1, body.none or 2, not body.none, body.none == nil, body.note == null}":
            "[1,2,true,true,true]",
        "return {a = body.note or nil, b = body.note or null, c = body.note and body.note.text, d = body.none}":
            '{"b":null,"d":null}',
        "return {record.has(body, 'none'), record.has(body, 'note'), type(body.none), type(body.note)}":
            '[true,false,"null","nil"]',
        "return record.get(body, 'customer', 'name') or record.get(body, 'lines', 2, 'sku')": "b",
        "local function default(x) return x or 0 end return default(body.note)": "0",
        "local function f() return default(body.note) end function default(x) return x or 0 end return f()": "0",
        "return {pcall(function() return body.note .. '' end) or 'caught'}": '["caught"]',
    }, ORDER)


def test_tables_keep_their_order_and_their_shape(site):
    site.expect({
        "return {z = 1, ['a b'] = 2, m = {y = 1, b = 2}}": '{"z":1,"a b":2,"m":{"y":1,"b":2}}',
        "local t = {z = 1} t.y = 2 t.x = 3 t.z = 4 t.y = nil t.a = 5 t.y = 6 return t": '{"z":4,"x":3,"a":5,"y":6}',
        "body.lines = nil body.added = true return body":
            '{"id":7,"none":null,"empty":{},"nothing":[],"unit price":2,"added":true}',
        "local all = '' for key in pairs(body) do all = all .. key:sub(1, 2) end return all": "idnoemnounli",
        "local all = '' for key in next, body do all = all .. key:sub(1, 2) end return all": "idnoemnounli",
        "return {{}, record.new(), next(body.empty) == nil, #body.nothing}": "[[],{},true,0]",
        "return {text = 'a\"b\\\\c\\n\\0'}": r'{"text":"a\"b\\c\n\u0000"}',
        "local t = {} t.inner = {t} return t": Parked("result.inner[1] is a table that holds itself"),
        "return {a = {1, nil, 3}}": Parked("result.a is a list with gaps"),
        "return {1, a = 2}": Parked("both the items of a list and fields"),
        "return {f = print}": Parked("result.f is a function"),
        "return {name = ('ä'):sub(1, 1)}": Parked("result.name is not UTF-8"),
        "local t = {} for _ = 1, 100000 do t = {t} end return t": Parked("nested more than 200 deep"),
    }, ORDER)


def test_the_rest_of_lua_works_as_it_does_elsewhere(site):
    site.expect({
        "local n = 0 repeat local done = n > 1 n = n + 1 until done return n": "3",
        "local s = '' for i = 3, 1, -1 do if i == 2 then goto next end s = s .. i ::next:: end return s": "31",
        "local a <const>, b = 1, 2.5 --[==[ ]] ]==] return [[x]] .. a -- end": "x1",
        "local a = 1.5\n(function() a = 2 end)() return a": "2",
        "local function f(...) return select('#', ...), ... end return {f(4, 5)}": "[2,4,5]",
        "local a, b = 1, 2 a, b = b, a return {a, b, 1 + 2 * 3 .. '', not 1 == 2}": '[2,1,"7",false]',
        "function string.shout(s) return s .. '!' end return string.shout 'a'": "a!",
        "local P = {} P.__index = P function P:twice() return self.n * 2 end "
        "return setmetatable({n = 1.5}, P):twice()": "3.0",
        "local v = setmetatable({}, {__add = function() return 'sum' end, __lt = function() return true end}) "
        "return {v + 1, 1 < v}": '["sum",true]',
        "local f = coroutine.wrap(function() pcall(coroutine.yield, 1.10) return 2 end) return {f(), f()}": "[1.10,2]",
        "error('no such customer')": Parked(": no such customer"),
        "assert(null, 'it is null')": Parked("it is null"),
    })


def test_input_that_would_lose_a_value_is_parked(site):
    site.through(chunk("return body"))
    bodies = ['{"a": [{"b": 1, "b": 2}]}', '{"a": 1,}', b'{"a": "\xff"}', "[" * 100_000, '{"a": NaN}', "", "[1]"]
    broken = Parked("JSON")
    assert site.outcomes(*bodies) == [Parked("body.a[1].b is given twice"), *[broken] * 5, "[1]"]


def test_a_field_does_not_vanish_because_tonumber_finds_no_number(site):
    no_number = Parked("tonumber was given no number")
    site.expect({
        "return {id = 1, price = tonumber('1,50')}": no_number,
        "return {id = 1, price = tonumber(body.no)}": no_number,
        "header.Price = tonumber('')": no_number,
        "local price = tonumber(body.lines[3].price) return {id = 1, price = price}": Parked("is missing"),
        "local n = tonumber('x') return {n == nil, not tonumber('x'), tonumber('x') or nil}": "[true,true]",
    }, ORDER)
