"""Posts orders to the endpoint. A stand-in plays the warehouse and its issuer of tokens, and is busy for a moment."""
import base64
import contextlib
import http.client
import json
import secrets
from typing import Any

from kitchen import Request, expect, scratch_copy, wait_for, web_server
from servers.file_servers import free_port

SHOP_TOKEN, SECRET, ACCESS_TOKEN = (secrets.token_hex(16) for _ in range(3))
port = free_port()
picks: dict[str, Any] = {}  # by their Idempotency-Key
paths: list[str] = []


def warehouse(request: Request) -> tuple[int, bytes]:
    paths.append(request.path)
    login = request.headers["Authorization"]
    if request.path == "/token" and login == "Basic " + base64.b64encode(f"shop:{SECRET}".encode()).decode():
        return 200, json.dumps({"access_token": ACCESS_TOKEN, "token_type": "Bearer", "expires_in": 3600}).encode()
    if login != f"Bearer {ACCESS_TOKEN}":
        return 401, b"{}"
    if len(paths) == 3:
        return 503, b"{}"
    pick = picks.setdefault(request.headers["Idempotency-Key"], {"pick": len(picks) + 1, **json.loads(request.body)})
    return 201, json.dumps(pick).encode()


def call(order: Any, key: str, token: str = SHOP_TOKEN) -> tuple[int, Any]:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        connection.request("POST", "/orders", json.dumps(order),
                           {"Authorization": f"Bearer {token}", "Idempotency-Key": key})
        response = connection.getresponse()
        return response.status, json.loads(response.read())


def is_ready() -> bool:
    try:
        return call({}, "", token="wrong")[0] == 401
    except ConnectionError:
        return False


def post(story: str, order: Any, status: int) -> Any:
    got, answer = call(order, key=f"order-{order['id']}")
    print(f"{story}\n> {json.dumps(order)}\n< {got} {json.dumps(answer)}\n")
    expect(got, status)
    return answer


with web_server(warehouse) as url, scratch_copy(__file__) as home:
    home.drop("etc/shop-token", SHOP_TOKEN.encode())
    home.drop("etc/warehouse-secret", SECRET.encode())
    home.edit("flows/Orders.flow", "http://127.0.0.1:9000", url)
    home.edit("etc/sluice.xml", 'name="Web"/>',
              f'name="Web"><configuration><param name="Port" value="{port}"/></configuration></adapter>')
    home.do("db", "run", home.path / "etc/articles.sql")
    home.show("check")

    with home.running():
        wait_for("the endpoint", is_ready)
        order: Any = {"id": 7, "lines": [{"sku": "MILK", "qty": 2}, {"sku": "RYE", "qty": 1}]}
        post("The warehouse takes the first line, and is too busy for the second.", order, 503)
        first = post("The caller tries again. The warehouse knows the first line by its key.", order, 201)
        expect(first, [{"pick": 1, "bin": "C-04", "qty": 2}, {"pick": 2, "bin": "A-17", "qty": 1}])
        expect(post("Once more, as if the answer had been lost.", order, 201), first)
        refusal = post("An unknown article.", {"id": 8, "lines": [*order["lines"], {"sku": "TEA", "qty": 1}]}, 400)
        expect("unknown article TEA" in refusal["detail"], True)
        refusal = post("A quantity that is no number.", {"id": 9, "lines": [{"sku": "MILK", "qty": "two"}]}, 400)
        expect("lines[1].qty" in refusal["detail"], True)
    expect((len(picks), paths), (2, ["/token"] + ["/orders/7/picks"] * 4))
    home.show("history")
