"""Two OpenSSH servers take a shop's reports. The first one dies, and a stand-in for a chat hears of it."""
import contextlib
import json

from kitchen import Request, expect, scratch_copy, wait_for, web_server
from servers.file_servers import openssh

told: list[str] = []


def chat(request: Request) -> tuple[int, bytes]:
    told.append(json.loads(request.body)["text"])
    return 200, b"{}"


with contextlib.ExitStack() as first_up, openssh() as second, web_server(chat) as url, scratch_copy(__file__) as home:
    first = first_up.enter_context(openssh())
    for server, port in ((first, 2201), (second, 2202)):
        login = " ".join(f'{name}="{server.params[name]}"' for name in ("SshServerPort", "SshHostKey", "SshKeyFile"))
        home.edit("flows/Deliver.flow", f'SshServerPort="{port}"', login)
    home.edit("flows/Deliver.flow", "2min", "2s")
    home.edit("flows/Tell.flow", "http://127.0.0.1:8065", url)
    home.show("check")

    with home.running():
        home.drop("datatrans/reports/monday.csv", b"milk;12\n")
        wait_for("Monday's report", (first.root / "reports/monday.csv").exists)
    print("Monday's report is on the first server. That server now dies.")
    first_up.close()

    with home.running():
        home.drop("datatrans/reports/tuesday.csv", b"milk;9\n")
        wait_for("Tuesday's report", (second.root / "reports/tuesday.csv").exists)
        wait_for("the chat", lambda: told)
    expect({path.name: path.read_bytes() for path in (second.root / "reports").iterdir()}, {"tuesday.csv": b"milk;9\n"})
    expect([text.split(":")[0] for text in told], ["tuesday.csv went to the second server"])
    print(f"Tuesday's is on the second. The chat was told: {told[0]}\n")
    home.show("history", "tuesday.csv")
