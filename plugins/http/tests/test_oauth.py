"""OAuth2 with client credentials."""
import base64
import json
import time
from urllib.parse import parse_qs

import pytest
from api_site import OUT, give_json, http
from harness import adapter, queue, wait_for

SECRET = "CANARY secret:+/"


class Issuer:
    """Gives out tokens, and has the API take only the latest."""

    def __init__(self, api):
        self.api, self.issued, self.reply = api, 0, {"expires_in": "3600", "token_type": "bearer"}
        self.login = {"OAuthUrl": api.url + "/token", "OAuthClientId": "shop", "OAuthClientSecret": "${env:SECRET}"}
        api.quirks |= {"POST /token": self.issue, "POST": self.serve, "GET": self.serve}

    def issue(self, visit):
        self.issued += 1
        give_json({"access_token": f"CANARY-token-{self.issued}", **self.reply})(visit)

    def serve(self, visit):
        given = visit.headers.get("Authorization")
        give_json({"with": given}, 200 if given == f"Bearer CANARY-token-{self.issued}" else 401)(visit)


@pytest.fixture
def issuer(api, monkeypatch):
    monkeypatch.setenv("SECRET", SECRET)
    return Issuer(api)


def assert_no_secret_is_kept(home, *said):
    files = [path for path in home.path.rglob("*") if path.is_file()]
    assert [path for path in files if b"CANARY" in path.read_bytes()] == []
    assert "CANARY" not in "".join(said)


@pytest.mark.parametrize("style", ["BASIC", "FORM"])
def test_the_request_for_a_token_is_the_standards(caller, api, issuer, style):
    caller.flow(http(api, **issuer.login, OAuthScope="stock orders", OAuthAudience="erp", OAuthLogin=style), OUT)
    assert len(caller.send()) == 1
    _, _, headers, body = api.heard[0]
    form = {"grant_type": ["client_credentials"], "scope": ["stock orders"], "audience": ["erp"]}
    if style == "BASIC":
        assert base64.b64decode(headers["Authorization"][6:]) == b"shop:CANARY%20secret%3A%2B%2F"
    else:
        form |= {"client_id": ["shop"], "client_secret": [SECRET]}
    assert (parse_qs(body.decode()), headers["Content-Type"]) == (form, "application/x-www-form-urlencoded")


def test_steps_runs_and_threads_share_one_token(caller, api, issuer):
    home = caller.home
    home.configure(queue("In2"), adapter("XPDINTEG_JMS_DESTINATION_ADAPTER", "In2", "in", JndiDestinationKey="In2"))
    caller.flow(http(api, **issuer.login, KeepBody="TRUE"), http(api, "/b", **issuer.login, KeepBody="TRUE"), OUT)
    for name in ("In", "In2", "In"):
        home.put(name, "{}")
    said = home.run()
    assert (issuer.issued, api.count("POST"), home.depth("Out")) == (1, 7, 3)
    assert_no_secret_is_kept(home, said)


def test_a_token_is_renewed_before_it_expires(caller, api, issuer):
    issuer.reply = {"expires_in": 2}
    caller.flow(http(api, **issuer.login), OUT)
    with caller.home.running():
        caller.put()
        wait_for(lambda: caller.home.depth("Out") == 1)
        half_over = time.monotonic() + 1
        wait_for(lambda: time.monotonic() > half_over)
        caller.put()
        wait_for(lambda: caller.home.depth("Out") == 2)
    assert api.asked() == ["POST /token", "POST /a"] * 2


def test_a_revoked_token_is_replaced_and_the_request_repeated(caller, api, issuer):
    def revoke(visit):
        issuer.serve(visit)
        issuer.issued += 1

    api.quirks["POST /a"] = revoke
    caller.flow(http(api, **issuer.login), http(api, "/b", **issuer.login), OUT)
    assert len(caller.send()) == 1
    assert api.asked() == ["POST /token", "POST /a", "POST /b", "POST /token", "POST /b"]


def test_a_second_401_is_an_outage_that_does_not_quote_the_token(caller, api, issuer):
    api.quirks["POST /a"] = lambda visit: visit.reply(401, b"." * 285 + visit.headers["Authorization"].encode())
    caller.flow('<Try GiveUpAfter="0">', http(api, **issuer.login), f"<Catch>{OUT}</Catch></Try>")
    [caught] = caller.send()
    assert (caught["headers"]["ErrorKind"], issuer.issued) == ("unavailable", 2)
    assert_no_secret_is_kept(caller.home, str(caught))


@pytest.mark.parametrize("answer, reason", [
    (give_json({"error": "invalid_client", "error_description": "CANARY"}, 401), "status 401, invalid_client"),
    (lambda visit: visit.reply(200, b"access_token=CANARY-token"), "no JSON with a usable access_token"),
    (give_json({"access_token": "CANARY\r\nX: 1"}), "no JSON with a usable access_token"),
    (give_json({}, 307, Location="/elsewhere"), "redirect"),
])
def test_input_waits_while_no_token_can_be_had(caller, api, issuer, answer, reason):
    api.quirks["POST /token"] = answer
    caller.flow(http(api, **issuer.login), OUT)
    caller.put()
    said = caller.home.refuse("run", "--until-idle")
    assert reason in said and set(api.asked()) == {"POST /token"} and caller.home.depth("In") == 1
    assert_no_secret_is_kept(caller.home, said)


def test_a_redirect_leaves_the_token_behind(caller, api, issuer):
    elsewhere = api.url.replace("127.0.0.1", "localhost")
    api.quirks["GET /a"] = give_json({}, 302, Location=elsewhere + "/b")
    api.quirks["GET /b"] = give_json({})
    caller.flow(http(api, Method="GET", **issuer.login), OUT)
    assert len(caller.send()) == 1
    assert ["Authorization" in headers for _, _, headers, _ in api.heard[1:]] == [True, False]


def test_the_adapter_polls_with_a_token(caller, api, issuer):
    caller.home.configure(adapter("XPDINTEG_HTTP_ADAPTER", "Meter", "in", Url=api.url + "/a", **issuer.login))
    caller.flow(OUT, "<Confirm/>")
    caller.home.run()
    assert caller.home.depth("Out") == 1


def test_data_that_spells_the_token_is_not_changed(caller, api):
    api.quirks["GET /a"] = give_json({"shop": "shop12345"})
    caller.flow(http(api, Method="GET", Token="shop12345", Into="body.found"), OUT)
    caller.home.put("In", "{}", ContentType="application/json")
    caller.home.run()
    assert [json.loads(one["body"]) for one in caller.home.take_all("Out")] == [{"found": {"shop": "shop12345"}}]


@pytest.mark.parametrize("place", [{"Into": "header.Echo"}, {"KeepBody": "TRUE", "ResponseHeader.Seen": "Echo"}])
def test_a_token_does_not_become_a_header(caller, api, issuer, place):
    api.quirks["GET /a"] = give_json({"with": "CANARY-token-1"}, Seen="CANARY-token-1")
    caller.flow(http(api, Method="GET", **issuer.login, **place), OUT)
    caller.put()
    said = caller.home.attempt("run", "--until-idle").said
    [parked] = caller.home.ask("errors", "list")
    assert "the header Echo would give away" in parked["reason"] and caller.home.depth("Out") == 0
    assert_no_secret_is_kept(caller.home, said)
