"""A head office and its sites around one broker, each a real host in a home fresh from `sluice init`."""
import contextlib
import json
import time
from pathlib import Path

from harness import SLUICE, Home, wait_for

REQUESTS = "com/ibm/integrator/flowtriggerevent/FileTransfer/LocalFileSystem/dispatcher"
FILE_ARRIVALS = """<Process Name="Arrivals" Trigger="office/arrived">
  <XPDintegActivity Name="Assemble" ActivityName="XPDINTEG_MESSAGE_TO_FILE"/>
  <XPDintegActivity Name="Place" ActivityName="XPDINTEG_CHANGE_CUSTOM_HEADER"
                    Header1="OVERWRITE::DestinationPath::datatrans/sites/&lt;LocationId&gt;"/>
  <XPDintegActivity Name="Write" ActivityName="XPDINTEG_FILE_WRITE_TO_FILE_SYSTEM" DestinationCreationMode="APPEND"/>
</Process>"""
ARRIVALS = """<sluice><adapter type="XPDINTEG_JMS_DESTINATION_ADAPTER" name="Arrivals">
  <listener><topic>office/arrived</topic></listener>
  <configuration><param name="JndiDestinationKey" value="FromSitesQ"/></configuration>
</adapter></sluice>"""
QUICK = '<sluice><component name="host"><param name="MaxBackoff" value="500"/></component></sluice>'


def put_files(folder="datatrans/inbound", *steps):
    """A flow that replaces the shipped one for files from head office. It appends, so a repeat would show."""
    return f"""<Process Name="Default_PutLocalFileSystemFiles" Trigger="{REQUESTS}">
  <XPDintegActivity Name="Assemble" ActivityName="XPDINTEG_MESSAGE_TO_FILE"/>{"".join(steps)}
  <XPDintegActivity Name="Write" ActivityName="XPDINTEG_FILE_WRITE_TO_FILE_SYSTEM" DestinationPath="{folder}"
                    DestinationCreationMode="APPEND"/>
</Process>"""


def feature(parent, version, flow=None, configuration=None, plugin=None, name="pricing"):
    folder = Path(parent) / f"{name}+{version}"
    folder.mkdir(parents=True, exist_ok=True)
    parts = ""
    if plugin:
        (folder / "code.so").write_bytes(Path(plugin).read_bytes())
        parts += '<plugin url="code.so"/>'
    if flow:
        (folder / "Put.flow").write_text(flow)
        parts += '<flow url="Put.flow" replaces="TRUE"/>'
    if configuration:
        (folder / "settings.xml").write_text(f"<sluice>{configuration}</sluice>")
        parts += '<configuration url="settings.xml"/>'
    (folder / "site.xml").write_text(f'<site><feature id="{name}" version="{version}">{parts}</feature></site>')
    return folder


class Member(Home):
    """A home whose host is started and ended at will."""

    def __init__(self, path, binary=SLUICE):
        super().__init__(path, binary)
        self.name, self.host = self.path.name, None

    def fresh(self):
        self.default().do("config", "merge", "-", stdin=QUICK)
        return self

    def up(self, env=None):
        self.host = self.start(env=env)
        return self

    def down(self):
        """As a power cut would."""
        if self.host:
            self.host.kill()
            self.host.wait()
        self.host = None

    def read(self, name):
        """Nothing if the file is not there."""
        with contextlib.suppress(FileNotFoundError):
            return (self.path / name).read_bytes()

    def features(self):
        return {one["name"]: one["version"] for one in self.ask("feature", "list")}


class Estate:
    def __init__(self, folder, url, interval="300ms", silent_after="20s"):
        """A site is silent only after a time that no loaded machine should reach."""
        self.folder, self.url, self.members = Path(folder), url, []
        self.office = self.member("office").fresh()
        self.office.do("sites", "init", url, "--name", "office", "--report-interval", interval,
                       "--silent-after", silent_after)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for member in self.members:
            member.down()

    def member(self, name):
        self.members.append(Member(self.folder / name))
        return self.members[-1]

    def keeps_arrivals(self):
        """Has head office append each site's files in datatrans/sites/SITE."""
        self.office.write("flows/Arrivals.flow", FILE_ARRIVALS)
        self.office.do("config", "merge", "-", stdin=ARRIVALS)

    def enrol(self, name, *options):
        """The site has joined, and is not started."""
        site = self.member(name).fresh()
        site.ticket = self.office.do("sites", "enrol", name, *options)
        site.do("join", "-", stdin=site.ticket)
        return site

    def open(self, *names):
        """Starts head office if need be, and these new sites, and waits until they are in touch."""
        if not self.office.host:
            self.office.up()
        sites = [self.enrol(name).up() for name in names]
        self.await_state("healthy", *names)
        return sites

    def silent_after(self, age):
        self.office.do("sites", "init", self.url, "--silent-after", age)

    def silence(self, *sites):
        """Ends their hosts, and waits until head office has noticed."""
        for site in sites:
            site.down()
        self.silent_after("1500ms")
        self.await_state("silent", *(site.name for site in sites))

    def answer(self, *words):
        """The result of a command at head office, whatever its exit status."""
        done = self.office.attempt(*words, "--json")
        assert done.stdout, done.said
        return json.loads(done.stdout)

    def site(self, name):
        return self.office.ask("sites", "show", name)

    def states(self):
        return {site["name"]: site["state"] for site in self.office.ask("sites")["sites"]}

    def await_state(self, state, *names, seconds=60):
        self.until(lambda: dict.fromkeys(names, state).items() <= self.states().items(), "sites", seconds=seconds)

    def until(self, condition, *words, seconds=60):
        """If the condition never holds, the failure shows what that command prints."""
        try:
            # To ask takes a process each time, so it leaves the hosts some room.
            return wait_for(lambda: condition() or time.sleep(0.05), seconds)
        except AssertionError as error:
            raise AssertionError(self.office.attempt(*words).said) from error

    def roll_out(self, folder, *options, to="all"):
        soak = () if "--soak" in options else ("--soak", "0")
        return self.office.ask("rollout", "start", folder, "--to", to, *soak, *options)["rollout"]

    def rollout(self, number):
        return self.office.ask("rollout", "show", number)

    def steps(self, number):
        return {site["name"]: site["state"] for site in self.rollout(number)["sites"]}

    def await_rollout(self, number, state, seconds=60):
        self.until(lambda: self.rollout(number)["state"] == state, "rollout", "show", number, seconds=seconds)
        return self.rollout(number)

    def await_step(self, number, name, step):
        self.until(lambda: self.steps(number).get(name) == step, "rollout", "show", number)
