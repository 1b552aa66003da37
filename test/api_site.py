"""Homes whose flow calls a servers.web_folder.WebFolder with <Http>."""
import json

from harness import adapter, attributes, queue
from host.structured import Structured

OUT = '<Put Queue="Out"/>'


def http(server, path="/a", Method="POST", **values):
    return f"<Http{attributes({'Method': Method, 'Url': server.url + path, **values})}/>"


def give_json(value, status=200, **headers):
    return lambda visit: visit.reply(status, json.dumps(value).encode(), Content_Type="application/json", **headers)


class Caller:
    """Runs the messages of the queue In through its flow."""

    def __init__(self, home):
        self.home = home
        home.configure(queue("In"), queue("Out"),
                       adapter("XPDINTEG_JMS_DESTINATION_ADAPTER", "In", "in", JndiDestinationKey="In"),
                       '<component name="host"><param name="MaxBackoff" value="10"/></component>')

    def flow(self, *steps, read='<Read/>'):
        Structured(self.home).main(read, *steps)

    def put(self, body="{}", **headers):
        self.home.put("In", body if isinstance(body, str) else json.dumps(body),
                      **{"ContentType": "application/json", **headers})

    def send(self, body="{}", **headers):
        """Gives what the flow has put on Out."""
        self.put(body, **headers)
        self.home.run()
        return self.home.take_all("Out")

    def parked(self, body="{}", **headers):
        """Gives the reason."""
        self.put(body, **headers)
        self.home.attempt("run", "--until-idle")
        [entry] = self.home.ask("errors", "list")
        assert self.home.depth("Out") == 0
        return entry["reason"]
