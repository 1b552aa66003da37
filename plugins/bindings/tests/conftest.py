from xml.etree import ElementTree

import pytest
from harness import Home, adapter, queue, step


class BindingSite(Home):
    """Each message on In passes the steps of `through`, and goes to Out."""

    def through(self, *steps):
        self.flow("Work", "in", *steps, step("XPDINTEG_MESSAGE_WRITE", JndiOutputDestinationKey="Out"))

    def there_and_back(self, **values):
        """What is read also goes to Seen, before it is written again."""
        binding = {name: value for name, value in values.items() if name.startswith(("Binding", "Option"))}
        self.through(step("SLUICE_BINDING_READ", **values),
                     step("XPDINTEG_MESSAGE_WRITE", JndiOutputDestinationKey="Seen"),
                     step("SLUICE_BINDING_WRITE", **binding))

    def send(self, *bodies, **headers):
        for body in bodies:
            self.put("In", body, **headers)
        self.attempt("run", "--until-idle")
        return self.take_all("Out")

    def results(self, *bodies, **headers):
        return [message["body"] for message in self.send(*bodies, **headers)]

    def reasons(self):
        return [entry["reason"] for entry in self.ask("errors", "list")]

    def decode(self, binding, content, *options):
        return ElementTree.fromstring(self.do("decode", binding, "-", *options, stdin=content))

    def cannot_decode(self, binding, content, *options):
        done = self.attempt("decode", binding, "-", *options, stdin=content)
        assert (done.returncode, done.stdout) == (1, b""), done.said
        return done.said


@pytest.fixture
def site(tmp_path):
    home = BindingSite(tmp_path / "home")
    home.configure(queue("In"), queue("Seen"), queue("Out"),
                   adapter("XPDINTEG_JMS_DESTINATION_ADAPTER", "Reader", "in", JndiDestinationKey="In"))
    return home
