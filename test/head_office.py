"""What head office does to a site: it sends control messages, and reads the replies."""
import base64
import hashlib
import os

from harness import Home, params

CANARY = "CANARY/p@ss"
CONTROL_QUEUE = '<param name="JndiDestinationKey" value="CtrlQ"/>'


def quick_hash(password):
    """With the fewest iterations that a site accepts."""
    salt = os.urandom(12)
    key = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, 10_000)
    return f"$7$10000${base64.b64encode(salt).decode()}${base64.b64encode(key).decode()}"


def users_xml(**roles):
    """Each user has the password CANARY."""
    users = (f'<user name="{name}" roles="{roles[name]}" password-hash="{quick_hash(CANARY)}"/>' for name in roles)
    return "<users>\n" + "\n".join(users) + "\n</users>\n"


class ManagedSite(Home):
    """A home as `sluice init` writes it."""

    def __init__(self, path):
        super().__init__(path)
        self.default()

    def set_control(self, **values):
        """Adds parameters to the dispatcher of CtrlQ."""
        self.edit("etc/sluice.xml", CONTROL_QUEUE, CONTROL_QUEUE + params(**values))

    def component(self, name, **values):
        self.configure(f'<component name="{name}">{params(**values)}</component>')

    def send(self, purpose, body="", *options, **headers):
        self.put("CtrlQ", body, *options, MessagePurpose=purpose, **headers)

    def replies(self):
        """Runs the host until it is idle, and takes what it has answered."""
        self.attempt("run", "--until-idle")
        return self.take_all("ResOutQ")

    def statuses(self):
        return [reply["headers"]["ControlStatus"] for reply in self.replies()]

    def order(self, purpose, body="", **headers):
        """Sends one message, and gives the text of its one reply."""
        self.send(purpose, body, **headers)
        (reply,) = self.replies()
        return reply["body"].decode().strip()

    def config(self):
        return (self.path / "etc/sluice.xml").read_text()
