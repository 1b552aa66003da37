"""A site for flows of short steps: messages on the queue In trigger the flow Main."""
import pytest
from harness import adapter, fixture_library, queue


class Structured:
    def __init__(self, home):
        self.home = home

    def __getattr__(self, name):
        return getattr(self.home, name)

    def main(self, *lines):
        """Line N of the steps is line N + 1 of the file."""
        self.write("flows/Main.flow", "\n".join(['<Process Name="Main" Trigger="in">', *lines, "</Process>"]))

    def callable(self, name, *lines):
        self.write(f"flows/{name}.flow", "\n".join([f'<Process Name="{name}">', *lines, "</Process>"]))

    def said(self):
        return [message["body"].decode() for message in self.take_all("Said")]

    def outcome(self, body="", **headers):
        """What is said when this message is run."""
        self.put("In", body, **headers)
        self.attempt("run", "--until-idle")
        return self.said()

    def parked(self):
        return [entry["reason"] for entry in self.ask("errors", "list")]

    def endpoint(self, name):
        return f'<TEST_CALL Folder="{self.path}" Endpoint="{name}"/>'


def say(text=None, **more):
    given = "".join(f' {name}="{value}"' for name, value in {"Text": text, **more}.items() if value is not None)
    return f'<TEST_SAY To="Said"{given}/>'


def fail(kind="invalid", **more):
    given = "".join(f' {name}="{value}"' for name, value in more.items())
    return f'<TEST_FAIL Kind="{kind}" While="${{env:FLAG}}"{given}/>'


@pytest.fixture
def flows(home, tmp_path, monkeypatch):
    (tmp_path / "flag").touch()
    monkeypatch.setenv("FLAG", str(tmp_path / "flag"))
    home.configure(queue("In"), queue("Said"),
                   adapter("XPDINTEG_JMS_DESTINATION_ADAPTER", "Reader", "in", JndiDestinationKey="In"))
    for plugin in ("trouble", "holders"):
        home.do("plugin", "install", fixture_library(plugin))
    return Structured(home)
