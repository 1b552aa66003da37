import pytest
from harness import adapter, params, queue
from host.structured import Structured


class SqlSite(Structured):
    """Messages on In trigger the flow Main, which reads them and can put on Said. Its default source is `db`."""

    def steps(self, *lines):
        self.main("<Read/>", *lines)

    def feed(self, *bodies, type="application/json", **headers):
        """Runs these messages, and gives the bodies that arrive on Said."""
        for body in bodies:
            self.put("In", body, ContentType=type, **headers)
        self.attempt("run", "--until-idle")
        return self.said()

    def reasons(self):
        return [entry["reason"] for entry in sorted(self.ask("errors", "list"), key=lambda entry: entry["id"])]


@pytest.fixture
def sql(home, db):
    source = params(**{f"Default.{name}": value for name, value in db.source.items()})
    home.configure(queue("In"), queue("Said"), f'<component name="database">{source}</component>',
                   f'<component name="host">{params(MaxBackoff=50, MaxAttempts=1)}</component>',
                   adapter("XPDINTEG_JMS_DESTINATION_ADAPTER", "Reader", "in", JndiDestinationKey="In"))
    return SqlSite(home)
