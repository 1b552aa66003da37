"""Who may call an endpoint, and what of a request reaches its flow."""
import base64
import hmac
import time

import pytest
from endpoint_site import OUT, TOKEN, endpoint
from harness import adapter, wait_for
from web_site import PASSWORD, Client, basic

SECRET = "It's a Secret to Everybody"


def mac(text, secret=SECRET):
    return hmac.new(secret.encode(), text.encode(), "sha256")


def test_only_its_tokens_and_users_get_in(shop):
    for user in ("till", "other"):
        shop.home.do("user", "add", user, stdin=PASSWORD)
    with shop.running(OUT, Users="till", **{"TokenOf.erp": TOKEN + "erp"}):
        cookie = shop.ask("POST", "session", {"name": "till", "password": PASSWORD}, None).getheader("Set-Cookie")
        for wrong in (None, "Bearer", f"Bearer {TOKEN[:-1]}", TOKEN, basic("till", "wrong")):
            response = shop.post(Authorization=wrong, Cookie=cookie.split(";")[0], X_Requested_With="x")
            assert (response.status, bool(response.getheader("WWW-Authenticate"))) == (401, True)
        assert shop.post(Authorization=basic("other")).status == 403
        for right in (f"bearer {TOKEN}", f"Bearer {TOKEN}erp", basic("till")):
            assert shop.post(Authorization=right).status == 200
    assert [one["headers"]["Caller"] for one in shop.home.take_all("Out")] == ["token", "token:erp", "user:till"]


def test_githubs_signature_and_delivery_id(shop):
    # The example of GitHub's manual.
    signed = {"X_Hub_Signature_256": "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"}
    with shop.running(OUT, Token=None, Signature="GITHUB", SignatureSecret="new", OldSignatureSecret=SECRET):
        assert [shop.post("Hello, World!", X_GitHub_Delivery="1", **signed).status for _ in range(2)] == [200, 200]
        assert shop.post("Hello, World?", **signed).status == 401
        assert [shop.post(X_Hub_Signature_256=bad).status for bad in (None, "sha256=", "x")] == [401] * 3
        large = "x" * 200_000
        assert shop.post(large, X_Hub_Signature_256="sha256=" + mac(large, "new").hexdigest()).status == 200
    assert shop.kept() == 2


def test_stripes_signature_counts_only_within_its_window_and_once(shop):
    def post(age, claimed_age=None):
        now = int(time.time())
        signature = mac(f"{now - age}.{{}}").hexdigest()
        claimed = now - (age if claimed_age is None else claimed_age)
        return shop.post(Stripe_Signature=f"t={claimed},v1=00,v1={signature}")

    with shop.running(OUT, Token=None, Signature="STRIPE", SignatureSecret=SECRET):
        assert [post(400).status, post(-400).status, post(400, 0).status] == [401] * 3
        assert [post(100).status, post(0).status] == [200] * 2
    assert shop.kept() == 1


@pytest.mark.parametrize("form", ["HEX", "BASE64"])
def test_a_token_and_a_signature_must_both_be_right(shop, form):
    signature = mac("{}").hexdigest().upper() if form == "HEX" else base64.b64encode(mac("{}").digest()).decode()
    with shop.running(OUT, TokenHeader="X-Key", Signature=form, SignatureSecret=SECRET, SignatureHeader="X-Mac"):
        tries = [(TOKEN, signature), (TOKEN, signature[1:]), (None, signature)]
        assert [shop.post(X_Key=key, X_Mac=given).status for key, given in tries] == [200, 401, 401]


def test_check_refuses_an_endpoint_that_is_open_by_accident_or_unsound(shop):
    faults = {
        "say who may call": {"Token": None},
        "16 characters": {"Token": "short"},
        "is Open has no": {"Open": "TRUE"},
        "needs a SignatureSecret": {"Signature": "GITHUB"},
        "credentials would be stored": {"Headers": "X-Event, authorization"},
        "own API or console": {"Path": "/api/v1/orders"},
        "begin with / and a name": {"Path": "/{any}"},
        "Methods may have": {"Methods": "FETCH"},
    }
    shop.set_up(OUT)
    shop.home.configure(*(endpoint(f"E{number}", **values) for number, values in enumerate(faults.values())))
    said = shop.home.refuse("check")
    assert [fault for fault in faults if fault not in said] == []


def test_what_the_caller_sends_reaches_the_flow_only_under_a_prefix(shop):
    with shop.running(OUT, Path="/orders/{id}", Methods="PUT", Headers="X-Event"):
        response = shop.post("{}", f"/orders/a%2Fb?Queue=Small&tag=1&tag=x+%C3%BC&access_token={TOKEN}", "PUT",
                             X_Event="paid", Queue="Small", Sluice_DestinationPath="/", Cookie="a=CANARY")
    [message] = shop.home.take_all("Out")
    assert message["headers"] == {
        "HttpMethod": "PUT", "HttpPath": "/orders/a%2Fb", "ContentType": "application/json", "Caller": "token",
        "CallerAddress": "127.0.0.1", "TransactionId": response.json["transaction_id"], "path_id": "a/b",
        "query_queue": "Small", "query_tag": "1,x ü", "http_x_event": "paid"}
    assert "CANARY" not in shop.home.do("history", "--json") + shop.home.log()


def test_paths_methods_and_sizes(shop):
    shop.home.configure(endpoint("New", Path="/orders/new", Token=None, Open="TRUE"))
    with shop.running(OUT, Path="/orders/{id}", Methods="POST, GET", MaxBodySize=10):
        assert [shop.post(path=path, Authorization=None).status for path in ("/orders/new", "/orders/7")] == [200, 401]
        assert shop.post(path="/orders").status == 404
        assert shop.post(path="/orders/7", method="PUT").getheader("Allow") == "GET, POST"
        assert [shop.post(body, "/orders/7").status for body in ("x" * 11, iter([b"x" * 6] * 2))] == [413, 413]
        assert shop.post(path="/orders/new", Origin="http://elsewhere.example").status == 403
    assert shop.kept() == 1


def test_a_port_can_serve_endpoints_without_the_console(shop):
    public = Client()
    shop.home.edit("etc/sluice.xml", '<param name="Port"', '<param name="Serves" value="CONSOLE"/><param name="Port"')
    shop.home.configure(adapter("SLUICE_WEB_SERVER", "Public", Port=public.port, Serves="ENDPOINTS"))
    with shop.running(OUT, Token=None, Open="TRUE"):
        wait_for(public.listens)
        asked = [("POST", "/orders"), ("GET", "/"), ("GET", "/api/v1/status")]
        assert [public.ask(*request, user=None).status for request in asked] == [200, 404, 404]
        assert [shop.ask(*request, user=None).status for request in asked] == [404, 200, 401]


def test_an_endpoint_without_a_server_is_a_problem(home):
    home.configure(endpoint())
    home.write("flows/Main.flow", '<Process Name="Main" Trigger="in"><Read/></Process>')
    with home.running():
        wait_for(lambda: "no SLUICE_WEB_SERVER" in str(home.status()))
