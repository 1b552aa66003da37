"""<Http>: what it sends, and what it makes of the response."""
import json

import pytest
from api_site import OUT, give_json, http
from endpoint_site import Shop
from harness import adapter, params, wait_for
from transfer_conformance import crash


def keys(api):
    return [headers["Idempotency-Key"] for _, _, headers, _ in api.heard]


def test_json_goes_in_and_out_and_no_other_header_of_the_run(caller, api):
    api.quirks["POST"] = lambda visit: visit.reply(201, b'{"total": 1.10}', Content_Type="application/json")
    caller.flow(http(api, "/orders/{{body.id}}?note={{body.note}}", **{"Header.X-Till": "till {{header.Till}}"}),
                "<Map>return {total = body.total * 3}</Map>", OUT)
    sent = '{"id": "a/b", "note": "x&y=ü #"}'
    [answer] = caller.send(sent, Till="7", Private="CANARY")
    [(_, path, headers, body)] = api.heard
    assert (path, body.decode()) == ("/orders/a%2Fb?note=x%26y%3D%C3%BC%20%23", sent)
    assert (headers["Content-Type"], headers["X-Till"]) == ("application/json", "till 7")
    assert set(headers) == {"Host", "User-Agent", "Accept", "Accept-Encoding", "Content-Type", "Content-Length",
                            "Idempotency-Key", "X-Till"}
    assert (answer["body"], str(answer["headers"]["HttpStatus"])) == (b'{"total":3.30}', "201")


def test_a_look_up_keeps_the_body(caller, api):
    api.quirks["POST /a"] = give_json({"stock": 4}, Location="/a/1")
    api.quirks["POST /b"] = give_json({"error": "there already"}, 409)
    caller.flow(http(api, Json="{sku = body.sku}", Into="header.Stock", **{"ResponseHeader.Location": "Made"}),
                http(api, "/b", SendBody="FALSE", KeepBody="TRUE", AllowStatus="404, 409"), OUT)
    [answer] = caller.send({"sku": 'a"b', "n": 1})
    assert [body for *_, body in api.heard] == [b'{"sku":"a\\"b"}', b""]
    assert json.loads(answer["body"]) == {"sku": 'a"b', "n": 1}
    got = [str(answer["headers"][name]) for name in ("Stock", "Made", "HttpStatus", "ContentType")]
    assert got == ['{"stock": 4}', "/a/1", "409", "application/json"]


@pytest.mark.parametrize("answer, content_type, field", [
    (b'{"price": 1.10}', "application/json", b'{"price":1.10}'),
    (b'<b>"', "text/html", b'"<b>\\""'), (b"", None, b"null"),
    ("ab".encode("utf-16le"), "text/html; charset=utf-16le", b'"ab"')])
def test_a_response_can_become_a_field_of_the_body(caller, api, answer, content_type, field):
    api.quirks["GET"] = lambda visit: visit.reply(200, answer, Content_Type=content_type)
    caller.flow(http(api, Method="GET", Into="body.line.article"), OUT)
    [result] = caller.send('{"line": {"n": 2.50}}')
    assert result["body"] == b'{"line":{"n":2.50,"article":%s}}' % field


def test_a_senders_headers_choose_nothing(caller, api, other):
    caller.flow(http(api), OUT)
    caller.send(Url=other.url + "/b", Method="DELETE", Proxy=other.url, Token="theirs", **{"Header.X": "1"})
    assert (api.asked(), other.asked()) == (["POST /a"], [])
    assert not {"Authorization", "X"} & set(api.heard[0][2])


def test_a_mappings_secret_goes_only_to_its_own_server(caller, api, other):
    account = params(Url=other.url, Token="CANARY-token")
    caller.home.configure(f'<resource-mapping type="Erp">{account}</resource-mapping>')
    caller.flow(http(api), OUT)
    assert "was not given for this step's server" in caller.parked(ResourceType="Erp")
    assert api.heard == []


@pytest.mark.parametrize("values, body, reason", [
    ({"Header.X": "{{body.x}}"}, {"x": "1\r\nX-Admin: yes"}, "has a control character"),
    ({"path": "/orders/{{body.x}}"}, {"x": ""}, "another path"),
    ({"path": "/orders/{{body.x}}"}, {"x": ".."}, "another path"),
    ({"Json": "body.missing"}, {}, "Json has no value"),
])
def test_a_value_that_would_change_the_request_is_invalid(caller, api, values, body, reason):
    caller.flow(http(api, **values), OUT)
    assert reason in caller.parked(body)
    assert api.heard == []


def test_input_that_was_not_read_is_not_sent_as_an_empty_body(caller, api):
    caller.flow(http(api), OUT, read="")
    assert "put <Read/> before" in caller.parked()


@pytest.mark.parametrize("status, requests", [(422, 1), (500, 3)])
def test_a_refusal_parks_the_input_and_does_not_show_a_webhooks_path(caller, api, status, requests):
    api.quirks["POST"] = give_json({"why": "no such article"}, status)
    caller.flow(http(api, "/hooks/CANARY/{{body.id}}"), OUT)
    reason = caller.parked({"id": 7})
    assert f"/.../7: status {status}" in reason and "no such article" in reason and "CANARY" not in reason
    assert len(api.heard) == requests


def test_a_try_gives_up_on_one_outage_for_all_urls_of_the_step(caller, api):
    api.quirks["POST"] = give_json({}, 503)
    caller.flow('<Try GiveUpAfter="300ms">', http(api, "/{{body.id}}", Token="a-long-token"),
                f"<Catch>{OUT}</Catch></Try>")
    caller.put({"id": 1})
    caught = caller.send({"id": 2})
    assert [one["headers"]["ErrorKind"] for one in caught] == ["unavailable"] * 2


def test_a_timeout_ends_the_wait_for_a_silent_server(caller, api):
    api.quirks["POST"] = lambda visit: visit.rfile.read(1)
    caller.flow("<Try>", http(api, Timeout="200ms"), f"<Catch>{OUT}</Catch></Try>")
    [caught] = caller.send()
    assert "Timeout" in caught["headers"]["ErrorReason"]


def test_the_items_of_an_input_share_a_connection(caller, api):
    ports = set()
    api.quirks["GET"] = lambda visit: (ports.add(visit.client_address[1]), give_json(1)(visit))
    caller.flow('<ForEach In="body">', http(api, "/{{body}}", "GET"), "</ForEach>")
    caller.send([1, 2, 3])
    assert (api.asked(), len(ports)) == (["GET /1", "GET /2", "GET /3"], 1)


def test_the_key_differs_for_each_input_step_call_and_item(caller, api):
    caller.home.write("flows/Ship.flow", f'<Process Name="Ship">{http(api, KeepBody="TRUE")}</Process>')
    caller.flow('<ForEach In="body">', http(api, KeepBody="TRUE"), '<Call Flow="Ship"/><Call Flow="Ship"/>',
                f'<HttpRequest Url="{api.url}/a" Output="INPUT"/>',
                f'<HttpRequest Url="{api.url}/a" RequestHeader.Idempotency-Key="{{}}"/>'.format("&lt;TransactionId>"),
                "</ForEach>")
    caller.send([1, 1], TransactionId="t1")
    assert len(set(keys(api))) == 10
    caller.send([1], TransactionId="t1")
    assert len(set(keys(api))) == 14


@pytest.mark.parametrize("source", ["message", "file"])
def test_the_key_is_the_same_after_a_crash_an_outage_and_a_retry(caller, api, source):
    home = caller.home
    home.configure(adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", "Inbox", "in", SourcePath="datatrans/in", Ready="RENAMED"))
    caller.flow(http(api), "<Confirm/>" if source == "file" else "")
    arrive = caller.put if source == "message" else lambda: home.drop("a.json", "{}")
    arrive()
    crash(home, "ran:1")
    for status in (503, 400):
        api.quirks["POST"] = give_json({}, status)
        home.refuse("run", "--until-idle")
    api.quirks.clear()
    home.do("errors", "retry", "--all")
    home.run()
    arrive()
    home.run()
    *attempts, later = keys(api)
    assert len(attempts) >= 4 and len(set(attempts)) == 1 and later not in attempts


def test_an_item_that_has_taken_anothers_place_does_not_get_its_key(caller, api):
    api.quirks["GET"] = give_json(["B"])
    caller.flow(http(api, Method="GET"), "<ForEach>", http(api), "</ForEach>")
    caller.put()
    crash(caller.home, "ran:1")
    api.quirks["GET"] = give_json(["A", "B"])
    caller.home.run()
    sent = [(body, headers["Idempotency-Key"]) for method, _, headers, body in api.heard if method == "POST"]
    assert [body for body, _ in sent] == [b'"B"', b'"A"', b'"B"'] and sent[0][1] != sent[1][1]


def test_a_caller_does_not_get_the_spare_reply_of_another(home, api):
    shop = Shop(home)
    api.quirks["GET"] = give_json("for the first")
    with shop.running(http(api, Method="GET"), '<Fail When="(query_fail=1)" Reason="no"/><Reply/>'):
        assert shop.post(path="/orders?fail=1", key="first").status == 400
        api.quirks["GET"] = give_json({}, 404)
        assert shop.post().status == 400


@pytest.mark.parametrize("mishap, bodies", [("crash", [b'"once"']), ("parked", [b""])])
def test_a_spare_reply_is_for_its_own_tick_only(caller, api, mishap, bodies):
    home = caller.home
    home.configure(adapter("SLUICE_TIMER_ADAPTER", "Clock", "in", interval=3_600_000))
    api.quirks["GET"] = give_json("once")
    caller.flow(http(api, Method="GET"), '<Fail When="(HttpStatus=200)" Reason="no"/>' * (mishap == "parked"), OUT)
    if mishap == "crash":
        crash(home, "ran:1")
    else:
        home.refuse("run", "--until-idle")
    api.quirks["GET"] = lambda visit: visit.reply(204)
    home.attempt("run", "--until-idle")
    assert [message["body"] for message in home.take_all("Out")] == bodies


def test_a_part_of_a_response_does_not_pass_for_the_whole(caller, api):
    caller.flow(http(api, Method="GET"), OUT)
    api.quirks["GET"] = lambda visit: visit.reply(206, b"abc", Content_Range="bytes 0-2/3")
    assert [message["body"] for message in caller.send()] == [b"abc"]
    api.quirks["GET"] = lambda visit: visit.reply(206, b"abc", Content_Range="bytes 0-2/100")
    assert "only a part" in caller.parked()


def test_a_file_without_a_length_that_breaks_off_is_not_taken_for_whole(caller, api):
    def break_off(visit):
        visit.reply(200, b"abc", ETag='"1"', Content_Length=None)
        visit.close_connection = True

    caller.flow(http(api, Method="GET"), OUT)
    api.quirks = {"GET": break_off, "HEAD": lambda visit: visit.reply(200, b"abcdef", ETag='"1"')}
    caller.put()
    assert "ended after 3 of 6 bytes" in caller.home.refuse("run", "--until-idle")
    api.quirks["HEAD"] = lambda visit: visit.reply(200, b"abc", ETag='"1"')
    caller.home.run()
    assert [message["body"] for message in caller.home.take_all("Out")] == [b"abc"]


def test_a_document_that_comes_back_gets_a_new_key(caller, api):
    caller.home.configure(adapter("XPDINTEG_HTTP_ADAPTER", "Door", "in", interval=20, Url=api.url + "/door"))
    caller.flow(http(api), "<Confirm/>")
    states = [b"open", b"closed", b"open"]
    api.quirks["GET"] = lambda visit: visit.reply(200, states[min(api.count("POST"), 2)])
    with caller.home.running():
        wait_for(lambda: api.count("POST") == 3)
    assert len({headers["Idempotency-Key"] for method, _, headers, _ in api.heard if method == "POST"}) == 3


@pytest.mark.parametrize("method, guarantee", [("GET", "exactly once"), ("POST", "at least once")])
def test_the_guarantee_depends_on_the_method(caller, api, method, guarantee):
    caller.flow(http(api, Method=method), OUT)
    assert guarantee in caller.home.do("flow", "list")


def test_check_finds_each_mistake(caller, api):
    faults = {
        "only behind the server": '<Http Method="GET" Url="https://{{body.host}}/a"/>',
        "write a blank as %20": http(api, "/{{body.a}}/x y"),
        "a GET has no body": http(api, Method="GET", Json="body"),
        "follows from the body": http(api, **{"Header.Content-Length": "0"}),
        "Header.Host takes no": http(api, **{"Header.Host": "{{body.a}}"}),
        'AllowStatus: "503"': http(api, AllowStatus="503"),
        "OAuth2 needs": http(api, OAuthUrl=api.url),
        "Next is needed": http(api, Paging="URL"),
        "only of use with Paging": http(api, Items="body"),
        "Token takes no": http(api, Token="{{body.a}}"),
    }
    caller.flow(*faults.values())
    said = caller.home.refuse("check")
    assert [fault for fault in faults if fault not in said] == []
