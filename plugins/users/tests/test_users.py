"""The user store: by command, by message and by file."""
import base64
import hashlib
import stat
from xml.etree import ElementTree

import pytest
from harness import step, wait_for
from head_office import CANARY, quick_hash, users_xml


def roles(site):
    return {user["name"]: user["roles"] for user in site.ask("user", "list")}


def hashes(site):
    users = ElementTree.parse(site.path / "etc/users.xml").getroot()
    return {user.get("name"): user.get("password-hash") for user in users}


def is_hash_of(password, text):
    _, _, iterations, salt, key = text.split("$")
    derived = hashlib.pbkdf2_hmac("sha512", password.encode(), base64.b64decode(salt), int(iterations))
    return derived == base64.b64decode(key)


def logs_in(site, name, password):
    reply = site.order("BrowseQueue", DestinationName="LogQ", ControlUser=name, ControlPassword=password)
    return not reply.startswith("DENIED")


def test_a_fresh_home_has_no_user_and_commands_take_one_through_its_life(managed):
    assert roles(managed) == {}
    managed.do("user", "add", "agent", "--role", "Admin", "--role", "prices", stdin="\ufeffpäss word\r\n")
    managed.do("user", "add", "buyer", stdin="päss word")
    assert roles(managed) == {"agent": ["admin", "prices"], "buyer": []}
    stored = hashes(managed)
    assert stored["agent"].startswith("$7$210000$") and stored["agent"] != stored["buyer"]
    assert is_hash_of("päss word", stored["agent"])
    assert stat.S_IMODE((managed.path / "etc/users.xml").stat().st_mode) == 0o600
    managed.do("user", "roles", "agent", "viewer")
    managed.do("user", "remove", "buyer")
    assert roles(managed) == {"agent": ["viewer"]}


def test_a_running_host_forgets_a_password_as_soon_as_it_is_changed(managed):
    managed.write("etc/users.xml", users_xml(agent="admin"))

    def status(password):
        managed.send("BrowseQueue", DestinationName="LogQ", ControlUser="agent", ControlPassword=password)
        wait_for(lambda: managed.depth("ResOutQ"))
        return managed.take_all("ResOutQ")[0]["headers"]["ControlStatus"]

    with managed.running():
        assert (status(CANARY), status(CANARY), status("other")) == ("DONE", "DONE", "DENIED")
        managed.do("user", "password", "agent", stdin="other\n")
        assert (status(CANARY), status("other")) == ("DENIED", "DONE")


@pytest.mark.parametrize(
    "words, password, reason",
    [
        ("add agent", "x", "already"),
        ("add new", "\n", "the password is empty"),
        ("add new", "two\nlines", "one line"),
        ("add new", "x".encode("utf-16"), "UTF-8"),
        ("add new", "x" * 1025, "1024"),
        ("add a:b", "x", "cannot be a user's name"),
        ("roles agent a<b", "", "cannot be a role"),
        ("remove buyer", "", 'no user "buyer"'),
    ],
    ids=range(8),
)
def test_a_bad_command_changes_nothing(home, words, password, reason):
    home.write("etc/users.xml", users_xml(agent="admin"))
    assert reason in home.refuse("user", *words.split(), stdin=password)
    assert roles(home) == {"agent": ["admin"]}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_message_replaces_the_users(managed, encoding):
    managed.write("etc/users.xml", users_xml(agent="admin", buyer="viewer", clerk="viewer"))
    before = hashes(managed)
    printed = managed.do("user", "hash", stdin="geheim\n").strip()
    text = f"""<Users>\r\n<user Name="agent" roles="admin"/>\r\n<user name="buyer" password="{CANARY}"/>
        <user name="driver" password-hash="{printed}" roles="operator"/></Users>"""
    assert managed.order("ConfigUpdate", text.encode(encoding), ResourceCmd="UserConfig") == "DONE"
    assert roles(managed) == {"agent": ["admin"], "buyer": [], "driver": ["operator"]}
    assert hashes(managed) == {"agent": before["agent"], "buyer": before["buyer"], "driver": printed}
    assert logs_in(managed, "driver", "geheim") and not logs_in(managed, "clerk", CANARY)


def test_lists_of_changes_build_on_each_other_and_count_for_the_next_message(managed):
    managed.write("etc/users.xml", users_xml(agent="admin", buyer="viewer"))
    change = {"ResourceCmd": "UserConfigParamList"}
    managed.send("ConfigUpdate", "\ufeff# new staff\r\nclerk/password = a=b \r\n\r\n-buyer\r\n", **change)
    managed.send("ConfigUpdate", "clerk/roles=operator, prices", ControlUser="clerk", ControlPassword="a=b", **change)
    assert managed.statuses() == ["DONE", "DONE"]
    assert roles(managed) == {"agent": ["admin"], "clerk": ["operator", "prices"]}


def test_a_bad_update_is_refused_whole_and_its_passwords_are_not_quoted(managed):
    managed.write("etc/users.xml", users_xml(agent="admin"))
    agent = '<user name="agent" roles="admin"/>'
    too_quick = quick_hash("x").replace("10000", "101")
    files = {
        "<users/>": "no user with the role admin",
        f"<users>{agent}\n{agent}</users>": "the body:2: the user \"agent\" is given twice",
        f'<users>{agent}<user name="buyer"/></users>': "needs a password",
        f'<users>{agent}<user name="buyer" pasword="{CANARY}"/></users>': 'no attribute "pasword"',
        f'<users>{agent}<user name="buyer" password-hash="{CANARY}"/></users>': "sluice user hash",
        f'<users>{agent}<user name="buyer" password-hash="{too_quick}"/></users>': "iterations",
        f'<users>{agent}<user name="buyer" password="{CANARY}></users>': "not well-formed",
        "<users>" + agent * 1001 + "</users>": "at most 1000",
    }
    lists = {f"buyer/roles=viewer\n{CANARY}": "line 2", "buyer/roles=viewer": "needs a password",
             "-agent": "role admin",
             "": "empty", "-buyer".encode("utf-16"): "UTF-16"}
    for order, bodies in (("UserConfig", files), ("UserConfigParamList", lists)):
        for body in bodies:
            managed.send("ConfigUpdate", body, ResourceCmd=order)
    for reply, reason in zip(managed.replies(), [*files.values(), *lists.values()], strict=True):
        assert reason in reply["body"].decode() and b"CANARY" not in reply["body"]
    assert roles(managed) == {"agent": ["admin"]}


def test_a_damaged_file_lets_nobody_in_and_can_be_replaced(managed):
    managed.write("etc/users.xml", "")
    assert "etc/users.xml:1" in managed.order("BrowseQueue", ControlUser="agent", ControlPassword=CANARY)
    assert managed.order("ConfigUpdate", users_xml(agent="admin"), ResourceCmd="UserConfig") == "DONE"
    assert logs_in(managed, "agent", CANARY)


def test_users_change_only_if_the_run_commits_and_may_come_from_a_named_file(home):
    home.write("staff.xml", users_xml(agent="admin"))
    update = step("XPDINTEG_USERADMINSTORE_UPDATE_ACTIVITY", InputXMLLocation="staff.xml")
    home.flow("Staff", "staff", update, step("XPDINTEG_MESSAGE_READ"))
    home.do("event", "post", "staff")
    home.refuse("run", "--until-idle")
    assert roles(home) == {}
    home.flow("Staff", "staff", update)
    home.do("errors", "retry", "--all")
    home.run()
    assert roles(home) == {"agent": ["admin"]}
