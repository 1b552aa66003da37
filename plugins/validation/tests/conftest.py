import json

import pytest


class Validating:
    """Messages on In are validated record by record."""

    def __init__(self, flows):
        self.flows = flows

    def schema(self, content, name="s.json"):
        self.flows.write(f"etc/{name}", content if isinstance(content, (str, bytes)) else json.dumps(content))

    def faults(self, schema, *values, attributes=""):
        """For each JSON text, why it is refused, or None."""
        self.schema(schema)
        self.flows.main('<Read Format="jsonl"/><ForEach><Try>', f'<Validate Schema="etc/s.json" {attributes}/>',
                        '<Put Queue="Said"/><Catch><Put Queue="Said"/></Catch></Try></ForEach>')
        self.flows.put("In", "\n".join(values))
        self.flows.run()
        reasons = [message["headers"].get("ErrorReason") for message in self.flows.take_all("Said")]
        assert len(reasons) == len(values)
        return [reason and reason.split("valid against s.json: ")[-1] for reason in reasons]

    def refusal(self, schema, name="s.json"):
        self.schema(schema, name)
        self.flows.main("<Read/>", f'<Validate Schema="etc/{name}"/>')
        return self.flows.refuse("check")


@pytest.fixture
def site(flows):
    return Validating(flows)
