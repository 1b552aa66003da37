"""What the caller of an endpoint is told, and that it is true."""
import contextlib
import os
import re
import shutil
import sqlite3
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from endpoint_site import OUT, TOKEN
from harness import crash_at, params, wait_for
from servers.bad_link import in_background
from servers.web_folder import WebFolder

REPLY_WITH_ID = "<Map>return {run = header.TransactionId}</Map><Reply Status='201'/>"


def stored(shop):
    """How many answers, and how many large bodies of those, the store has."""
    with tempfile.TemporaryDirectory() as folder:
        for file in shop.home.path.glob("var/sluice.db*"):
            shutil.copy(file, folder)
        with contextlib.closing(sqlite3.connect(f"{folder}/sluice.db")) as store:
            return store.execute("SELECT (SELECT count(*) FROM state WHERE key LIKE 'web/answer/%'),"
                                 " (SELECT count(*) FROM messages WHERE queue LIKE '$web/%')").fetchone()


@pytest.fixture
def far(tmp_path):
    """A server that the flow calls. It holds each request until `go` is set."""
    with in_background(WebFolder(tmp_path)) as server:
        server.authorization, server.go, server.status = None, threading.Event(), 200
        server.quirks["POST"] = lambda visit: (server.go.wait(60), visit.reply(server.status, b"CANARY"))
        server.step = f'<Http Method="POST" Url="{server.url}/a" KeepBody="TRUE"/>'
        yield server
        server.go.set()


@pytest.fixture
def pool():
    with ThreadPoolExecutor(16) as threads:
        yield threads


def test_a_reply_has_the_status_the_headers_and_the_body_of_its_step(shop):
    with shop.running('<Reply Status="{{body.status}}" Header.Location="/orders/{{body.id}}"/>',
                      "<Map>return 'later'</Map>", OUT):
        response = shop.post('{"id": 1.10, "status": 201}')
        assert (response.status, response.body) == (201, b'{"id": 1.10, "status": 201}')
        assert response.getheader("Location") == "/orders/1.10"
        assert response.getheader("Content-Type") == "application/json"
        assert "sandbox" in response.getheader("Content-Security-Policy")
        assert shop.kept() == 1
        assert shop.post({"id": 1, "status": 204}).body == b""
        assert shop.post({"id": "1\r\nSet-Cookie: a=b", "status": 200}).status == 400


def test_a_reply_is_undone_with_its_try_and_cannot_be_given_twice(shop):
    with shop.running('<Try><Reply Status="201"/><Map>assert(body.good)</Map>',
                      '<Catch><Reply Status="409"/></Catch></Try>',
                      '<Choice><Case Test="body.twice"><Reply/></Case><Otherwise>', OUT, "</Otherwise></Choice>"):
        assert [shop.post(body).status for body in ({"good": 1}, {}, {"twice": 1})] == [201, 409, 500]


def test_invalid_input_gets_its_reason_and_nothing_is_kept(shop):
    with shop.running('<ForEach In="body.lines">', OUT, '<Map>return {sku = body.sku}; </Map>',
                      '<Put Queue="{{body.queue}}"/>', "</ForEach><Reply/>"):
        broken = shop.post('{"lines": [')
        assert broken.status == 400 and "not valid JSON" in broken.json["detail"]
        late = shop.post({"lines": [{"sku": 1}]})
        assert late.status == 400 and "item 1" in late.json["detail"]
        assert ".flow" not in broken.json["detail"] + late.json["detail"]
        assert (shop.kept(), shop.outcomes()) == (0, ["refused"] * 2)


@pytest.mark.parametrize("theirs, ours", [(422, 400), (500, 500), (503, 503)])
def test_a_failure_outside_tells_nothing_of_the_server_and_is_not_run_later(shop, far, theirs, ours):
    far.status = theirs
    far.go.set()
    with shop.running(OUT, far.step):
        response = shop.post(key="k")
        assert response.status == ours and b"CANARY" not in response.body and b"127.0.0.1" not in response.body
        assert (shop.kept(), len(far.heard)) == (0, 1)
        far.status = 200
        assert shop.post(key="k").status == 200
    shop.home.run()
    assert shop.kept() == 1
    first, second = (headers["Idempotency-Key"] for _, _, headers, _ in far.heard)
    assert first == second


def test_a_catch_that_fails_does_not_pass_on_what_a_server_has_said(shop, far):
    far.status = 422
    far.go.set()
    with shop.running('<ForEach In="body"><Try>', far.step, "<Catch><Fail/></Catch></Try></ForEach>"):
        response = shop.post("[1]")
    assert response.status == 400 and 'the step "Http" cannot take it' in response.json["detail"]
    assert not re.search("CANARY|127.0.0.1|flows/", response.json["detail"])


def test_a_full_queue_or_a_paused_flow_gets_503(shop):
    with shop.running(OUT, '<Put Queue="Small"/>'):
        assert shop.post().status == 200
        full = shop.post()
        assert (full.status, full.getheader("Retry-After")) == (503, "5")
        shop.home.take_all("Small")
        shop.home.do("flow", "pause", "Main")
        assert shop.post().status == 503
        shop.home.do("flow", "resume", "Main")
        assert (shop.post().status, shop.kept()) == (200, 2)


def test_a_request_whose_time_is_up_is_undone(shop, far, pool):
    with shop.running(OUT, far.step, Timeout="500ms"):
        assert list(pool.map(lambda _: shop.post().status, range(2))) == [503, 503]
        far.go.set()
        wait_for(shop.outcomes)
    assert shop.kept() == 0


def test_a_caller_who_leaves_before_their_turn_is_not_served(shop, far, pool):
    with shop.running(far.step, OUT):
        first = pool.submit(shop.post)
        wait_for(lambda: far.heard)
        with shop.connect() as leaver:
            leaver.sendall(f"POST /orders HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\n\r\n".encode())
            leaver.shutdown(1)
            assert leaver.recv(100).startswith(b"HTTP/1.1 503")
        far.go.set()
        assert first.result().status == 200
    assert shop.kept() == 1


def test_a_repeat_gets_the_first_answer(shop):
    with shop.running(OUT, REPLY_WITH_ID, **{"TokenOf.erp": TOKEN + "erp"}):
        first, again = shop.post(key="k"), shop.post(key="k")
        assert (again.status, again.body, again.getheader("Idempotent-Replayed")) == (201, first.body, "true")
        assert [shop.post('{"a": 1}', key="k").status, shop.post(path="/orders?a", key="k").status] == [422, 422]
        assert shop.kept() == 1
        assert shop.post(key="k", Authorization=f"Bearer {TOKEN}erp").body != first.body
        assert shop.post(key="k" * 256).status == 400


def test_a_key_expires(shop):
    with shop.running(OUT, KeyLifetime="200ms"):
        shop.post(key="k")
        wait_for(lambda: shop.post("[]", key="k").status == 200)
    assert shop.kept() == 2


@pytest.mark.parametrize("workers", [1, 4])
def test_requests_with_one_key_that_come_at_once_are_run_once(shop, far, pool, workers):
    with shop.running(far.step, OUT, REPLY_WITH_ID, Workers=workers):
        calls = [pool.submit(shop.post, key="k") for _ in range(8)]
        wait_for(lambda: far.heard)
        far.go.set()
        assert len({(call.result().status, call.result().body) for call in calls}) == 1
    assert (shop.kept(), len(far.heard)) == (1, 1)


@pytest.mark.parametrize("point, is_repeat", [("prepared", False), ("decided", True)])
def test_a_caller_who_repeats_after_a_crash_has_one_effect(shop, point, is_repeat):
    shop.set_up(OUT, REPLY_WITH_ID)
    for count in range(1, 20):
        # The host commits some things of its own first.
        host = shop.home.start(env=crash_at(f"{point}:{count}"))
        with contextlib.ExitStack() as stack:
            stack.callback(host.wait)
            stack.callback(host.kill)
            wait_for(lambda: host.poll() is not None or shop.home.status()["running"] and shop.is_ready())
            if host.poll() is None:
                assert shop.try_post(key="k") is None
                break
    with shop.running():
        response = shop.post(key="k")
    assert (response.status, bool(response.getheader("Idempotent-Replayed")), shop.kept()) == (201, is_repeat, 1)


def test_large_bodies_go_both_ways_and_are_repeated(shop):
    body = os.urandom(3 << 20)
    with shop.running("<Reply/>", KeyLifetime="1h"):
        assert shop.post(iter([body[:5], body[5:]]), Content_Type="image/png").body == body
        assert shop.post(body, key="k", Content_Type="image/png").body == body
    with shop.running():
        assert shop.post(body, key="k", Content_Type="image/png").body == body
    assert stored(shop) == (1, 1)


def test_answers_that_have_expired_are_removed(shop):
    shop.home.edit("etc/sluice.xml", "<polling>", "<polling><interval>1</interval>")
    with shop.running("<Reply/>", KeyLifetime="100ms"):
        assert shop.post("1" * 100_000, key="k", Content_Type="text/plain").status == 200
        wait_for(lambda: stored(shop) == (0, 0))


def test_callers_who_wait_together_share_commits(shop, far):
    shop.set_up('<Choice><Case Test="header.query_hold">', far.step, "</Case><Otherwise>", OUT, "</Otherwise></Choice>")
    with shop.home.running(env=crash_at("decided:25")), contextlib.ExitStack() as stack:
        wait_for(shop.is_ready)
        callers = [stack.enter_context(shop.connect()) for _ in range(50)]
        for caller in callers:
            query = "?hold=1" if caller is callers[0] else ""
            caller.sendall(f"POST /orders{query} HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\n\r\n".encode())
            wait_for(lambda: far.heard)
        far.go.set()
        assert {caller.recv(12) for caller in callers} == {b"HTTP/1.1 200"}


def test_workers_run_requests_side_by_side(shop, far, pool):
    with shop.running(far.step, Workers=3):
        calls = [pool.submit(shop.post) for _ in range(3)]
        wait_for(lambda: len(far.heard) == 3)
        far.go.set()
        assert [call.result().status for call in calls] == [200] * 3


@pytest.mark.parametrize("change", ["stop the plugin", "update the plugin", "change the endpoint", "stop the host"])
def test_each_answer_is_true_while_the_endpoint_ends_under_load(shop, pool, change):
    statuses, done = {}, threading.Event()

    def call(thread):
        for number in range(100_000):
            name = f'"{thread}-{number}"'
            statuses[name] = shop.try_post(name)
            if done.wait(0.01):
                return

    shop.set_up('<WriteFile DestinationPath="datatrans/out" DestinationName="{{body}}"/>')
    with shop.running() as host:
        calls = [pool.submit(call, thread) for thread in range(4)]
        try:
            wait_for(lambda: len(statuses) > 10)
            if change == "stop the plugin":
                shop.home.do("plugin", "stop", "web")
                shop.home.do("plugin", "start", "web")
            elif change == "change the endpoint":
                shop.home.edit("etc/sluice.xml", '<param name="Path"', params(Workers=2) + '<param name="Path"')
                shop.home.do("config", "apply")
            elif change == "update the plugin":
                [library] = [one["library"] for one in shop.home.ask("plugin", "list") if one["name"] == "web"]
                shop.home.do("plugin", "update", shutil.copy(library, shop.home.path / "web.so"))
            else:
                host.terminate()
                host.wait(60)
            wait_for(lambda: host.poll() is not None or shop.try_post('"last"') == 200)
        finally:
            done.set()
        for one in calls:
            one.result()
    shop.home.run()
    written = {body.decode() for body in shop.home.delivered().values()} - {'"last"'}
    assert set(statuses.values()) <= {200, 503, None}
    assert written == {name for name, status in statuses.items() if status == 200}


def test_only_failures_of_the_site_make_it_unhealthy(shop):
    with shop.running("<Map>return body</Map>", '<Put Queue="Small"/>'):
        assert shop.post().status == 200
        assert {shop.post("{").status for _ in range(10)} == {400}
        assert shop.ask("GET", "/healthz").status == 200
        assert {shop.post().status for _ in range(5)} == {503}
        wait_for(lambda: "have all failed" in str(shop.home.status()))
        assert sum(one["outcomes"]["refused"] for one in shop.home.ask("stats")["sources"]) == 15
        shop.home.take_all("Small")
        assert shop.post().status == 200
        wait_for(lambda: shop.ask("GET", "/healthz").status == 200)


def test_a_try_gives_up_on_an_outage_that_several_callers_have_met(shop, far):
    far.status = 503
    far.go.set()
    with shop.running('<Try GiveUpAfter="300ms">', far.step, f'<Catch>{OUT}<Reply Status="202"/></Catch></Try>'):
        assert shop.post().status == 503
        wait_for(lambda: shop.post().status == 202)
    assert shop.kept() == 1


def test_a_trace_shows_the_reply(shop):
    shop.set_up('<Reply Status="201" Header.Location="/orders/{{body.id}}"/>')
    shop.home.edit("flows/Main.flow", "<Read/>", '<Read Format="json"/>')
    shown = shop.home.do("trace", "Main", "-", stdin='{"id": 7}')
    assert re.search(r"ReplyStatus\W+201", shown) and "/orders/7" in shown
