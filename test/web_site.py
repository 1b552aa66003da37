"""A home with the web server, and a client for it."""
import base64
import contextlib
import http.client
import json
import socket

from harness import adapter, params, queue, step, wait_for
from servers.file_servers import free_port

ROLES = ("viewer", "operator", "admin")
PASSWORD = "correct horse: bätterie"
REQUEST_TOPIC = "com/ibm/integrator/flowtriggerevent/FileTransfer/dispatcher"


def basic(user, password=PASSWORD):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


class Client:
    """For a server that is to listen on `port`."""

    def __init__(self):
        self.port, self.tls = free_port(), None
        self.url = f"http://127.0.0.1:{self.port}/"

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)

    def listens(self):
        with contextlib.suppress(ConnectionError), self.connect():
            return True

    def ask(self, method, path, body=None, user="admin", headers=None):
        """The response has its `body`, and that as `json` if it is. A path without a leading / is below /api/v1."""
        connection = (http.client.HTTPSConnection("127.0.0.1", self.port, timeout=60, context=self.tls) if self.tls
                      else http.client.HTTPConnection("127.0.0.1", self.port, timeout=60))
        with contextlib.closing(connection):
            connection.request(method, path if path[0] == "/" else "/api/v1/" + path,
                               json.dumps(body) if isinstance(body, dict) else body,
                               ({"Authorization": basic(user)} if user else {}) | (headers or {}))
            response = connection.getresponse()
            response.body = response.read()
        is_json = "json" in response.getheader("Content-Type", "") and method != "HEAD"
        response.json = json.loads(response.body) if is_json else None
        return response

    def do(self, *request, **options):
        """Makes a request that must succeed, and returns its JSON."""
        response = self.ask(*request, **options)
        assert response.status < 300, response.body
        return response.json

    def refuse(self, status, *request, **options):
        """Makes a request that must fail so, and returns the reason."""
        response = self.ask(*request, **options)
        assert response.status == status, (request, response.body)
        return response.json["detail"]


class WebSite(Client):
    """The relay, with a flow that writes requests to its outbox, and a key that may sign plugins.

    It has a user for each role, who is called as the role is, and "till", who has none.
    """

    def __init__(self, relay, users=("admin",), interval=None, **settings):
        super().__init__()
        self.home = relay
        key = relay.do("plugin", "keygen", relay.path / "key").strip()
        relay.configure(
            queue("ReqInQ"), queue("CtrlQ"), queue("Local", duplicate_window=0), queue("Small", max_depth=1),
            adapter("XPDINTEG_QUEUE_DISPATCHER", "Requests", JndiDestinationKey="ReqInQ"),
            adapter("SLUICE_WEB_SERVER", "Web", interval=interval, Port=self.port, **settings),
            f'<component name="bundle-control">{params(TrustedKey1=key)}</component>')
        relay.flow("Put", REQUEST_TOPIC, step("XPDINTEG_MESSAGE_TO_FILE"),
                   step("XPDINTEG_FILE_WRITE_TO_FILE_SYSTEM", DestinationPath="datatrans/out"))
        for user in users:
            relay.do("user", "add", user, *(["--role", user] if user in ROLES else []), stdin=PASSWORD)

    def signed(self, library):
        self.home.do("plugin", "sign", library, "--key", self.home.path / "key")
        return library

    @contextlib.contextmanager
    def running(self, **options):
        with self.home.running(**options) as host:
            wait_for(self.listens)
            yield host

    def park(self, name, body="x", **headers):
        """Sends a request that fails, and returns its id in the error store."""
        self.home.put("ReqInQ", body, MessagePurpose="FileTransfer", DestinationName=name,
                      DestinationCreationMode="OVERWRIGHT", **headers)
        return wait_for(lambda: self.home.ask("errors", "list"))[-1]["id"]
