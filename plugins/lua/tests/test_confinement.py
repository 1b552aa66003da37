import pytest
from harness import wait_for
from mapping_site import Parked, chunk


def test_no_loop_outlasts_the_time_limit(site):
    loops = [
        "while true do end",
        "repeat until false",
        "::again:: goto again",
        "for _ = 1, math.huge do end",
        "local function f() return f() end f()",
        "while true do pcall(function() while true do end end) end",
        "pcall(function() while true do end end) return 'went on'",
        "local function spin() while true do end end xpcall(spin, spin) return 'went on'",
        "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
        "local _ <close> = setmetatable({}, {__close = function() while true do end end})",
        "return ('a'):rep(5000):find('.-.-.-.-%d')",
        "return (' '):rep(1000000):gsub('%s+[xy]', '')",
        "return regex.test(('a'):rep(100000), '(a|aa)+[bc]')",
        "local t = setmetatable({}, {__index = type}) return table.concat(t, '', 1, math.maxinteger)",
        "table.sort(setmetatable({}, {__len = function() return 2^26 end, __index = type, __newindex = type}))",
    ]
    site.expect({**dict.fromkeys(loops, Parked("longer than its limit of 20 ms")),
                 "table.move({}, 1, math.maxinteger - 1, 2)": Parked("too many elements"),
                 "table.insert(setmetatable({}, {__len = function() return 2^60 end}), 1, 1)": Parked("at most"),
                 "return #(''):rep(math.maxinteger)": "0"}, attributes='TimeLimit="20"')


def test_nothing_outgrows_the_memory_limit(site):
    eaters = [
        "local s = 'x' while true do s = s .. s end",
        "local t = {} while true do t = {t} end",
        "return ('x'):rep(2^40)",
        "pcall(string.rep, 'xx', math.maxinteger) return 'went on'",
        "pcall(function() local s = 'x' while true do s = s .. s end end) return 'went on'",
        "return string.pack('c100000000', '')",
        "local s = ('x'):rep(10000) return s:gsub('x', s)",
        "local s = ('x'):rep(10000) return s:replace('x', s)",
        "local t = {('x'):rep(1000)} for _ = 1, 60 do t = {t, t} end return t",
        "local s = ('x'):rep(100000) for i = 1, 4000 do header['h' .. i] = s end",
        "local function f() return f() + 1 end f()",
    ]
    site.expect({**dict.fromkeys(eaters, Parked("more memory than its limit of 2 MiB")),
                 "for _ = 1, 100 do local garbage = ('x'):rep(500000) end return 'fine'": "fine"},
                attributes='MemoryLimit="2"')


def test_the_default_limits_hold_and_the_host_goes_on(site):
    site.expect({
        "local s = 'x' while true do s = s .. s end": Parked("limit of 256 MiB"),
        "local function f() return f() + 1 end f()": Parked("stack overflow"),
        "local function f() return ('a'):gsub('a', f) end f()": Parked("stack overflow"),
        "local function f() return coroutine.wrap(f)() end f()": Parked("stack overflow"),
        "setmetatable({}, {__gc = print})": Parked("__gc"),
        "return 'fine'": "fine",
    })


def test_a_timeout_ends_a_chunk_and_so_does_stopping_the_host(site):
    site.through(chunk("while true do end", 'TimeLimit="1h" Timeout="50ms"'))
    assert site.outcomes("1") == [Parked("longer than its Timeout")]
    site.through('<Map>print("begun")</Map>', chunk("while true do end", 'TimeLimit="1h"'))
    with site.running():
        site.drop("endless", "1")
        wait_for(lambda: "endless" in site.attempt("status").said)
    assert (site.inbox / "endless").exists()


def test_a_run_leaves_nothing_for_the_next(site):
    site.through('<ForEach Collect="json">', chunk("""
        local seen = {count or 0, string.mark or 0, _G.other or 0, ('a'):upper(), math.pi > 3, rawget(date, 'x') or 0}
        count, string.mark, _G.other, string.upper, math.pi = 1, 1, 1, string.lower, 0
        rawset(date, 'x', 1)
        for _, value in ipairs{'', 1.5, null, header, body, {}, _G, string, date.now()} do
          assert(not getmetatable(value))
        end
        assert(not pcall(setmetatable, string, nil) and not pcall(setmetatable, _G, nil))
        seen[#seen + 1] = math.random(2^62)
        math.randomseed(1)
        return seen"""), "</ForEach>")
    [result] = site.outcomes("[{}, {}, {}]")
    assert result.count('[0,0,0,"A",true,0,') == 3
    assert len({item.rpartition(",")[2].strip("]\n") for item in result.split("],")}) == 3


@pytest.mark.parametrize("name", ["io", "os", "require", "load", "dofile", "debug", "package"])
def test_check_refuses_what_would_reach_outside(site, name):
    site.through(chunk(f"return {name}"))
    assert f'a chunk has no "{name}"' in site.refuse("check")


def test_those_names_cannot_be_had_at_run_time_either(site):
    names = "'io', 'os', 'require', 'load', 'loadfile', 'dofile', 'debug', 'package', 'collectgarbage', 'sluice__'"
    found = f"list.filter({{{names}}}, function(name) return _G[name] end)"
    site.expect_values({found: "[]", "string.dump or 0": "0"})
