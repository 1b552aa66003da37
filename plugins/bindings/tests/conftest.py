from xml.etree import ElementTree

import pytest
from harness import queue, step
from passing_site import PassingSite


class BindingSite(PassingSite):
    def there_and_back(self, **values):
        """What is read also goes to Seen, before it is written again."""
        binding = {name: value for name, value in values.items() if name.startswith(("Binding", "Option"))}
        self.through(step("SLUICE_BINDING_READ", **values),
                     step("XPDINTEG_MESSAGE_WRITE", JndiOutputDestinationKey="Seen"),
                     step("SLUICE_BINDING_WRITE", **binding))

    def decode(self, binding, content, *options):
        return ElementTree.fromstring(self.do("decode", binding, "-", *options, stdin=content))

    def cannot_decode(self, binding, content, *options):
        done = self.attempt("decode", binding, "-", *options, stdin=content)
        assert (done.returncode, done.stdout) == (1, b""), done.said
        return done.said


@pytest.fixture
def site(tmp_path):
    home = BindingSite(tmp_path / "home")
    home.configure(queue("Seen"))
    return home
