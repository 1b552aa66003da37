"""A home in which each file of the inbox passes some steps, and is written to the outbox."""
from xml.sax.saxutils import escape

from harness import Home, adapter, queue


class Parked:
    """Equals the reason of an input that was parked, if that has all these parts."""

    def __init__(self, *parts):
        self.parts = parts

    def __eq__(self, other):
        return isinstance(other, str) and other.startswith("parked: ") and all(part in other for part in self.parts)

    def __repr__(self):
        return f"Parked{self.parts}"


def chunk(code, attributes=""):
    return f"<Map {attributes}>{escape(code)}</Map>"


class MappingSite(Home):
    def __init__(self, path):
        super().__init__(path)
        self.configure(queue("Out"), adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", "Inbox", "in", interval=20,
                                             SourcePath="datatrans/in", Ready="RENAMED"))

    def through(self, *steps, read='<Read Format="json"/>', write='<WriteFile DestinationPath="datatrans/out"/>'):
        """`read` stands on line 2, and the steps begin on line 3."""
        lines = ['<Process Name="Work" Trigger="in">', read, *steps, write, "<Confirm/>", "</Process>"]
        self.write("flows/work.flow", "\n".join(lines))

    def outcomes(self, *bodies, env=None):
        """For each body, the text that was written, or "parked: " and the reason."""
        for number, body in enumerate(bodies):
            self.drop(f"case{number}", body)
        done = self.attempt("run", "--until-idle", env=env)
        found = {name: data.decode(errors="backslashreplace") for name, data in self.delivered().items()}
        for entry in self.ask("errors", "list"):
            found[entry["name"].rpartition("/")[2]] = "parked: " + entry["reason"]
        assert len(found) == len(bodies), done.said
        return [found[f"case{number}"] for number in range(len(bodies))]

    def expect(self, cases, body="{}", attributes="", env=None, **steps):
        """Runs each chunk, which is a key of `cases`, on the body. All share one host."""
        branches = [f"""<Case Test="header.SourceName == 'case{number}'">{chunk(code, attributes)}</Case>"""
                    for number, code in enumerate(cases)]
        self.through("<Choice>", *branches, "</Choice>", **steps)
        found = self.outcomes(*[body] * len(cases), env=env)
        wrong = [f"{code}\n   gave {result[:300]!r}\n   not  {wanted!r}"
                 for (code, wanted), result in zip(cases.items(), found) if wanted != result]
        assert not wrong, "\n".join(wrong)

    def expect_values(self, cases, body="{}", **options):
        """The same for expressions."""
        self.expect({f"return {code}": wanted for code, wanted in cases.items()}, body, **options)
