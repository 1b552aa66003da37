import pytest
from harness import Home, adapter, queue, step


class Site(Home):
    """Each message on the queue In raises the topic "in". Nothing reads Out, Other or Dead."""

    def __init__(self, path):
        super().__init__(path)
        reader = adapter("XPDINTEG_JMS_DESTINATION_ADAPTER", "Reader", "in", JndiDestinationKey="In")
        self.configure(*map(queue, ("In", "Out", "Other", "Dead")), reader)

    def set_queue(self, name, setting, value):
        self.edit("etc/sluice.xml", f">{name}</queue-name>", f">{name}</queue-name><{setting}>{value}</{setting}>")

    def send_files(self, name, **values):
        """Has each file that is dropped sent to that queue."""
        inbox = adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", "Inbox", "file", SourcePath="datatrans/in", Ready="RENAMED")
        self.configure(inbox)
        send = step("XPDINTEG_FILE_TO_MESSAGE_WRITE", JndiDestinationKey=name, **values)
        confirm = step("XPDINTEG_FILE_TRANSFER_CONFIRMATION")
        self.flow("Send", "file", step("XPDINTEG_FILE_READ_FILE_SYSTEM"), send, confirm)

    def bodies(self, name):
        """Empties a queue."""
        return [message["body"].decode() for message in self.take_all(name)]


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "home")
