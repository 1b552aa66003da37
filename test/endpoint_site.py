"""A home with the web server and one endpoint, whose trigger starts the flow Main."""
import contextlib
import http.client

from harness import adapter, queue, wait_for
from host.structured import Structured
from web_site import Client

TOKEN = "CANARY-0123456789"
OUT = '<Put Queue="Out"/>'


def endpoint(name="Orders", **values):
    values = {"Path": "/orders", "Token": TOKEN, **values}
    return adapter("SLUICE_HTTP_ENDPOINT", name, "in", **{key: one for key, one in values.items() if one is not None})


class Shop(Client):
    def __init__(self, home):
        super().__init__()
        self.home = home
        home.configure(queue("Out"), queue("Small", max_depth=1), adapter("SLUICE_WEB_SERVER", "Web", Port=self.port))

    def set_up(self, *steps, **values):
        self.home.configure(endpoint(**values))
        Structured(self.home).main("<Read/>", *steps)

    def is_ready(self):
        sources = [one for one in self.home.status()["sources"] if one["type"] == "SLUICE_HTTP_ENDPOINT"]
        return self.listens() and all("/" in str(one) for one in sources)

    @contextlib.contextmanager
    def running(self, *steps, **values):
        if steps or values:
            self.set_up(*steps, **values)
        with self.home.running() as host:
            wait_for(self.is_ready)
            yield host

    def post(self, body="{}", path="/orders", method="POST", key=None, **headers):
        """A header that is None is left out."""
        given = {"Authorization": f"Bearer {TOKEN}", "Content_Type": "application/json", "Idempotency_Key": key}
        given |= headers
        return self.ask(method, path, body, None,
                        {name.replace("_", "-"): value for name, value in given.items() if value is not None})

    def try_post(self, *request, **options):
        """The status, or None if the connection breaks."""
        try:
            return self.post(*request, **options).status
        except (OSError, http.client.HTTPException):
            return None

    def outcomes(self):
        return [run["outcome"] for run in self.home.ask("history") if run["source"] == "Orders"]

    def kept(self):
        """How many messages are on Out. Nothing may be parked."""
        assert self.home.ask("errors", "list") == []
        return self.home.depth("Out")
