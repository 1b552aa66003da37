import pytest
from databases import Shop, parse_rows


class Publisher(Shop):
    """For the event "Vendors Created"."""

    def define(self, api, **values):
        api = api if "://" in api else api + "@sql://Default"
        options = [f"--{name.replace('_', '-')}={value}" for name, value in values.items()]
        self.do("pubmgr", "add", "Vendors", "Created", f"--api={api}", *options)

    def use_one_worker(self):
        """Crash points then come in the same order each time."""
        self.edit("etc/sluice.xml", '<param name="Queue"', '<param name="Workers" value="1"/><param name="Queue"')

    def event(self):
        return self.ask("pubmgr", "show", "Vendors", "Created")

    def published(self):
        """Runs, and gives the ids in each event."""
        self.run()
        return [[int(row["id"]) for row in parse_rows(message["body"])] for message in self.take_all("EventQ")]


@pytest.fixture
def shop(publisher):
    return publisher


@pytest.fixture
def publisher(tmp_path, db):
    db("CREATE TABLE vendor (id INTEGER, at TIMESTAMP, sent INTEGER DEFAULT 0)")
    return Publisher(tmp_path / "home", db)
