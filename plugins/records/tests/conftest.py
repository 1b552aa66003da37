import json

import pytest
from harness import adapter, queue
from host.structured import Structured


class Records(Structured):
    """Messages on the queue In trigger the flow Main, which puts on Said and Bad."""

    def feed(self, *bodies, **headers):
        """Runs these messages, and gives those that arrive on Said."""
        for body in bodies:
            self.put("In", body, **headers)
        self.attempt("run", "--until-idle")
        return self.take_all("Said")

    def bodies(self, *bodies, **headers):
        return [message["body"] for message in self.feed(*bodies, **headers)]

    def converted(self, reading, writing, *bodies):
        self.main(f"<Read {reading}/>", f"<Convert {writing}/>", '<Put Queue="Said"/>')
        return self.bodies(*bodies)

    def decoded(self, reading, *bodies):
        return [json.loads(body) for body in self.converted(reading, 'To="json"', *bodies)]


@pytest.fixture
def records(home):
    home.configure(queue("In"), queue("Said"), queue("Bad"),
                   adapter("XPDINTEG_JMS_DESTINATION_ADAPTER", "Reader", "in", JndiDestinationKey="In"))
    return Records(home)
