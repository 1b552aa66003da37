"""Flows that control plugins and install features, and the signatures that they ask for."""
import base64
import hashlib
import signal
import stat
import subprocess

import pytest
from harness import KILLED, adapter, crash_at, params, queue, step, wait_for
from probes import install, mapped, plugin, probe, standing

CONTROL = "XPDINTEG_BUNDLE_CONTROL_ACTIVITY"
PROVISION = "XPDINTEG_PROVISIONING_ACTIVITY"
READ = step("XPDINTEG_MESSAGE_TO_FILE")


@pytest.fixture
def site(home):
    """A home that raises the topic `control` for each message of Ctrl, and trusts the key in its file `key`."""
    public = home.do("plugin", "keygen", home.path / "key").strip()
    home.configure(
        queue("Ctrl"),
        adapter("XPDINTEG_JMS_DESTINATION_ADAPTER", "Ctrl", "control", JndiDestinationKey="Ctrl"),
        f'<component name="bundle-control">{params(TrustedKey1=public)}</component>',
    )
    home.flow("Control", "control", READ, step(CONTROL))
    return home


def signed(home, path, key="key"):
    home.do("plugin", "sign", path, "--key", home.path / key)
    return path


def library(home, description):
    return signed(home, probe(home.path / "libraries", description)).read_bytes()


def refusal(home):
    """Runs the host, and returns why it parked the one thing that it did."""
    home.refuse("run", "--until-idle")
    (parked,) = home.ask("errors", "list")
    return parked["reason"]


def parcels(home):
    return sum(entry["depth"] for entry in home.ask("queue", "list") if entry["name"].startswith("$bundle-control"))


def test_messages_take_a_plugin_through_its_life(site):
    for headers, body, expected in [
        ({"Command": "INSTALL"}, library(site, "acme 1"), ("1", "ACTIVE")),
        ({"Command": "update", "BundleName": "acme", "BundleVersion": "2"}, library(site, "acme 2"), ("2", "ACTIVE")),
        ({"Command": "STOP", "BundleName": "acme"}, "", ("2", "RESOLVED")),
        ({"Command": "START", "BundleName": "acme"}, "", ("2", "ACTIVE")),
        ({"Command": "UNINSTALL", "BundleName": "acme"}, "", None),
    ]:
        site.put("Ctrl", body, **headers)
        site.run()
        assert standing(site, "acme") == expected and parcels(site) == 0


@pytest.mark.parametrize("name", ["bundle-control", "messaging"])
def test_a_flow_updates_a_plugin_that_it_uses_itself(site, name):
    shipped = plugin(site, name)["library"]
    with open(shipped, "rb") as original:
        site.write("copy.so", original.read())
    with site.running() as host:
        site.put("Ctrl", signed(site, site.path / "copy.so").read_bytes(), Command="UPDATE")
        wait_for(lambda: mapped(host, site) and site.status()["open_intents"] == 0)
        assert plugin(site, name)["notes"] == [] and site.status()["healthy"]
        site.put("Ctrl", library(site, "acme 1"), Command="INSTALL")
        wait_for(lambda: standing(site, "acme") == ("1", "ACTIVE"))


@pytest.mark.parametrize("newer, older", [("1.10", "1.9"), ("2.0", "2.0-rc1"), ("2.0-1", "2.0")])
def test_an_older_version_is_installed_only_if_the_message_asks_for_that(site, newer, older):
    install(site, f"acme {older}")
    site.put("Ctrl", library(site, f"acme {newer}"), Command="UPDATE")
    site.put("Ctrl", "", Command="STOP", BundleName="acme")
    site.put("Ctrl", library(site, f"acme {older}"), Command="UPDATE")
    assert f"acme {newer} is installed, and {older} is older" in refusal(site)
    assert standing(site, "acme")[0] == newer
    site.do("errors", "discard", "--all")
    site.put("Ctrl", library(site, f"acme {older}"), Command="UPDATE", AllowDowngrade="TRUE")
    site.run()
    assert standing(site, "acme")[0] == older


def test_nothing_happens_if_the_run_does_not_commit(site):
    site.flow("Control", "control", READ, step(CONTROL), step("XPDINTEG_FILE_WRITE_TO_FILE_SYSTEM"))
    site.put("Ctrl", library(site, "acme 1"), Command="INSTALL")
    assert "Destination" in refusal(site)
    assert plugin(site, "acme") is None and parcels(site) == 0


def flipped(whole):
    return whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:]


def by_a_stranger(home, whole):
    home.do("plugin", "keygen", home.path / "stranger")
    home.write("other.so", whole)
    return signed(home, home.path / "other.so", "stranger").read_bytes()


@pytest.mark.parametrize(
    "spoil, reason",
    [
        (lambda home, whole: whole[:-154], "it is not signed"),
        (lambda home, whole: whole[:-10], "it is not signed"),
        (lambda home, whole: b"", "it is not signed"),
        (lambda home, whole: flipped(whole), "it has changed since it was signed"),
        (lambda home, whole: whole[:-89] + b"!" * 88 + b"\n", "it has changed since it was signed"),
        (by_a_stranger, "is no TrustedKey"),
        (lambda home, whole: by_a_stranger(home, whole)[:-89] + whole[-89:], "is no TrustedKey"),
    ],
)
def test_code_in_a_message_needs_the_signature_of_a_configured_key(site, spoil, reason):
    site.put("Ctrl", spoil(site, library(site, "acme 1 exits-load")), Command="INSTALL")
    assert reason in refusal(site)
    assert not (site.path / "var/plugins").exists()


def test_a_message_names_neither_a_key_nor_a_source(site):
    unsigned = probe(site.path, "acme 1")
    body = by_a_stranger(site, unsigned.read_bytes())
    key = (site.path / "stranger.pub").read_text().strip()
    site.put("Ctrl", body, Command="INSTALL", TrustedKey1=key, TrustedKey2=key, BundleInstallSource=f"file:{unsigned}")
    assert "is no TrustedKey" in refusal(site)


@pytest.mark.parametrize(
    "headers, reason",
    [
        ({}, "gives the Command"),
        ({"Command": "STOP"}, "gives the BundleName"),
        ({"Command": "RESTART"}, "is not one of START"),
        ({"Command": "STOP", "BundleName": "--help"}, 'no plugin "--help" is installed'),
        ({"Command": "UPDATE"}, "plugin acme is not installed"),
        ({"Command": "INSTALL", "BundleName": "other"}, "it is acme 1, and not other"),
        ({"Command": "INSTALL", "BundleVersion": "2"}, "it is acme 1, and not 2"),
    ],
)
def test_what_cannot_be_done_goes_to_the_error_store(site, headers, reason):
    site.put("Ctrl", library(site, "acme 1"), **headers)
    assert reason in refusal(site)
    assert plugin(site, "acme") is None


def test_a_library_that_passes_its_trial_and_crashes_the_host_does_so_only_once(site):
    install(site, "acme 1")
    site.put("Ctrl", library(site, "acme 2 crashes-start passes-trial"), Command="UPDATE")
    assert site.attempt("run", "--until-idle").returncode == -signal.SIGSEGV
    assert "the last new version of acme crashed the host" in refusal(site)
    assert standing(site, "acme") == ("1", "ACTIVE") and plugin(site, "acme")["notes"] == []
    site.put("Ctrl", library(site, "acme 3"), Command="UPDATE")
    site.run()
    assert standing(site, "acme") == ("3", "ACTIVE")


def test_a_refused_library_is_kept_for_a_retry(site):
    site.put("Ctrl", library(site, "acme 2"), Command="UPDATE")
    refusal(site)
    install(site, "acme 1")
    site.do("errors", "retry", 1)
    site.run()
    assert standing(site, "acme") == ("2", "ACTIVE") and parcels(site) == 0


def test_a_refused_library_goes_when_its_command_is_discarded(site):
    site.put("Ctrl", library(site, "acme 2"), Command="UPDATE")
    refusal(site)
    assert parcels(site) == 1
    site.do("errors", "discard", 1)
    assert parcels(site) == 0


@pytest.mark.parametrize("uri", ["file://{}/my%20plugins", "file:{}/my plugins/", "file: my plugins", "my plugins"])
def test_a_folder_outside_the_roots_is_installed_unsigned_and_deleted(site, uri):
    folder = site.path / "my plugins"
    probe(folder, "user 1 needs=texts/1")
    probe(folder, "provider 1 provides=texts/1")
    site.write("my plugins/README", "")
    source = uri.format(site.path)
    site.flow("Control", "control", step(CONTROL, BundleInstallSource=source, DeleteInstallationSource="TRUE"))
    site.put("Ctrl", "", Command="INSTALL")
    site.run()
    assert standing(site, "user") == standing(site, "provider") == ("1", "ACTIVE")
    assert [path.name for path in folder.iterdir()] == ["README"]


def test_a_source_is_not_deleted_unless_it_was_installed(site):
    file = probe(site.path, "acme 1 throws-start")
    site.flow("Control", "control", step(CONTROL, BundleInstallSource=f"file:{file}", DeleteInstallSource="TRUE"))
    site.put("Ctrl", "", Command="INSTALL")
    assert "it threw on purpose" in refusal(site) and file.exists()


def test_a_library_inside_the_roots_may_have_come_in_a_message(site):
    file = probe(site.path / "datatrans", "acme 1")
    site.flow("Control", "control", step(CONTROL, BundleInstallSource=f"file:{file}"))
    site.put("Ctrl", "", Command="INSTALL")
    assert "it is not signed" in refusal(site)
    signed(site, file)
    site.do("errors", "retry", 1)
    site.run()
    assert standing(site, "acme") == ("1", "ACTIVE") and file.exists()


@pytest.mark.parametrize("written_by_this_run", [True, False])
def test_the_source_may_be_the_file_that_the_headers_name(site, written_by_this_run):
    control = step(CONTROL, BundleInstallSource="DestinationName", DeleteInstallationSource="TRUE")
    write = [step("XPDINTEG_FILE_WRITE_TO_FILE_SYSTEM")] if written_by_this_run else []
    site.flow("Control", "control", READ, *write, control)
    site.write("datatrans/out/acme.so", library(site, "acme 1"))
    place = {"DestinationPath": "datatrans/out", "DestinationName": "acme.so"}
    site.put("Ctrl", library(site, "acme 2"), Command="INSTALL", **place)
    site.run()
    assert standing(site, "acme") == ("2" if written_by_this_run else "1", "ACTIVE")
    assert list(site.outbox.iterdir()) == []


@pytest.mark.parametrize(
    "values, fault",
    [({"BundleInstallSource": "ftp://office/a.so"}, "not a local path"), ({"TrustedKey2": "AAAA"}, "44 characters")],
)
def test_check_finds_a_bad_source_or_key(site, values, fault):
    site.flow("Control", "control", step(CONTROL, **values))
    assert fault in site.refuse("check")


def test_a_series_of_commands_has_its_effect_through_a_crash_at_any_point(site):
    for version in "12":
        site.write(f"flows/{version}.so", library(site, f"acme {version}"))
    orders = [("INSTALL", 'from="1.so"'), ("STOP", ""), ("UNINSTALL", ""), ("INSTALL", 'from="2.so"')]
    given = "".join(
        f'<message queue="Ctrl" {body}><headers Command="{command}" BundleName="acme"/></message>'
        for command, body in orders
    )
    expect = '<command line="plugin show acme" contains="version: 2&#10;state: ACTIVE"/>'
    test = f'<test name="t"><given><adapter name="Ctrl"/>{given}</given><expect>{expect}</expect></test>'
    site.write("flows/Control.flowtest", f"<flow-tests>{test}</flow-tests>")
    site.do("test", "--crash")


def test_keys_and_signatures_are_those_of_openssl(site):
    key = site.path / "key"
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert "File exists" in site.refuse("plugin", "keygen", key)
    file = probe(site.path, "acme 1")
    original = file.read_bytes()
    assert "not a private Ed25519 key" in site.refuse("plugin", "sign", file, "--key", f"{key}.pub")
    assert "neither a shared library" in site.refuse("plugin", "sign", site.path / "etc/sluice.xml", "--key", key)
    public = site.ask("plugin", "sign", signed(site, file), "--key", key)["public_key"]
    site.write("statement", b"\x0dsluice plugin\x20" + hashlib.sha256(original).digest())
    command = ["openssl", "pkeyutl", "-sign", "-rawin", "-inkey", key, "-in", site.path / "statement"]
    signature = base64.b64encode(subprocess.run(command, check=True, capture_output=True).stdout).decode()
    assert file.read_bytes() == original + f"\nsluice-signature-1 {public} {signature}\n".encode()


def feature(home, name, version, plugins=(), flows=None, under="sites"):
    """Writes a feature's folder. `flows` gives the activity that each flow uses."""
    folder = home.path / under / f"{name}+{version}"
    parts = [f'<plugin url="{probe(folder, description).name}"/>' for description in plugins]
    for flow, activity in (flows or {}).items():
        home.flow(flow, f"feature/{flow}", READ, step(activity))
        (folder / "flows").mkdir(parents=True, exist_ok=True)
        (home.path / f"flows/{flow}.flow").rename(folder / f"flows/{flow}.flow")
        parts.append(f'<flow url="flows/{flow}.flow"/>')
    home.write(folder / "site.xml", f'<site><feature id="{name}" version="{version}">{"".join(parts)}</feature></site>')
    return folder


def installed(home):
    """The features, the plugins that are not shipped, and the flows of features that can run."""
    return (
        {entry["name"]: entry["version"] for entry in home.ask("feature", "list")},
        {one["name"]: (one["version"], one["state"]) for one in home.ask("plugin", "list") if not one["shipped"]},
        {entry["name"] for entry in home.ask("flow", "list") if entry["state"] == "active"} - {"Control"},
    )


FIRST = ({"till": "1.0"}, {"acme": ("1", "ACTIVE"), "old": ("1", "ACTIVE")}, {"Sales", "Old"})
SECOND = ({"till": "1.1"}, {"acme": ("2", "ACTIVE"), "new": ("1", "ACTIVE")}, {"Sales", "New"})


def first(home, **options):
    return feature(home, "till", "1.0", ["acme 1", "old 1"], {"Sales": "acme_STAMP", "Old": "old_STAMP"}, **options)


def second(home, **options):
    plugins = ["acme 2 needs=texts/1", "new 1 provides=texts/1"]
    return feature(home, "till", "1.1", plugins, {"Sales": "acme_STAMP", "New": "new_STAMP"}, **options)


def test_a_feature_is_installed_replaced_and_removed_in_a_running_host(site):
    with site.running() as host:
        assert site.do("feature", "install", f"{first(site)}/") == "feature till 1.0 is installed\n"
        assert installed(site) == FIRST
        newer = second(site)
        assert "may only be replaced" in site.refuse("feature", "install", newer)
        site.do("feature", "install", newer, "--replace")
        assert installed(site) == SECOND and site.status()["healthy"]
        site.do("feature", "uninstall", "till")
        assert installed(site) == ({}, {}, set()) and mapped(host, site) == set()
        assert list((site.path / "flows/features").iterdir()) == []


@pytest.mark.parametrize(
    "plugins, flows, reason",
    [
        (["acme 2", "bad 1 crashes-start"], {}, "it crashed"),
        (["acme 2", "bad 1 needs=absent/1"], {}, "would lack the service absent/1"),
        (["acme 2 provides=texts/1", "bad 1 needs=texts/1 throws-start"], {}, "it threw on purpose"),
        (["acme 2", "acme 3"], {}, "two of the libraries"),
        (["acme 2"], {"Sales": "old_STAMP"}, 'Sales.flow:3: step "Step2": unknown activity'),
        (["acme 2"], {"Mine": "acme_STAMP"}, 'flows/mine.flow already has a flow called "Mine"'),
    ],
)
def test_a_feature_with_one_bad_part_changes_nothing(site, plugins, flows, reason):
    site.do("feature", "install", first(site))
    site.write("flows/mine.flow", '<Process Name="Mine" Trigger="mine"/>')
    said = site.refuse("feature", "install", feature(site, "till", "2.0", plugins, flows), "--replace")
    assert reason in said
    (site.path / "flows/mine.flow").unlink()
    assert installed(site) == FIRST
    assert [path.name for path in (site.path / "flows/features").iterdir()] == ["till"]


@pytest.mark.parametrize(
    "old, new, fault",
    [
        ('version="1.0"', 'version="1.1"', "site.xml:1: its folder must be called till+1.1"),
        ('id="till"', 'id="../till"', "site.xml:1: <feature> needs an id"),
        ("flows/Old", "../Old", "names a file in the feature's folder"),
        ("flows/Old", "/etc/Old", "names a file in the feature's folder"),
        ("flows/Old", "flows/Sales", "flows/Sales.flow is listed twice"),
        ("flows/Old", "flows/Absent", "Absent.flow: No such file"),
        ("</site>", "<feature/></site>", "must hold one <feature>"),
        ("<flow ", "<flw ", "and not <flw>"),
    ],
)
def test_a_mistake_in_site_xml_is_named(site, old, new, fault):
    folder = first(site)
    site.edit(folder / "site.xml", old, new)
    assert fault in site.refuse("feature", "install", folder)
    assert installed(site) == ({}, {}, set())


def test_a_plugin_belongs_to_one_feature(site):
    site.do("feature", "install", first(site))
    assert "belongs to feature till" in site.refuse("feature", "install", feature(site, "scale", "1", ["acme 2"]))


def test_a_shipped_plugin_is_itself_again_when_its_feature_goes(site):
    shipped = plugin(site, "file")
    site.do("feature", "install", feature(site, "patch", "1", ["file 9"]))
    assert standing(site, "file") == ("9", "ACTIVE")
    site.do("feature", "uninstall", "patch")
    assert plugin(site, "file") == shipped


@pytest.mark.parametrize(
    "point, expected", [("plugin tried", FIRST), ("plugin recorded", SECOND), ("flows removed", SECOND)]
)
def test_a_crash_leaves_one_whole_version_of_a_feature(site, point, expected):
    site.do("feature", "install", first(site))
    assert site.attempt("feature", "install", second(site), "--replace", env=crash_at(point)).returncode == KILLED
    features, plugins, flows = installed(site)
    assert (features, {name: one for name, one in plugins.items() if one[1] == "ACTIVE"}, flows) == expected


@pytest.mark.parametrize(
    "match, offered, result",
    [
        ("PERFECT", "1.10.1", "1.10.1"),
        ("EQUIVALENT", "1.10.1", "1.10.2"),
        ("EQUIVALENT", "1.9.0", "1.9.0"),
        ("COMPATIBLE", "1.9.0", "1.10.2"),
        ("COMPATIBLE", "0.9.0", "0.9.0"),
        ("GREATER_OR_EQUAL", "0.9.0", "1.10.2"),
        ("GREATER_OR_EQUAL", "1.10.10", "1.10.10"),
    ],
)
def test_the_match_rule_says_which_installed_version_will_do(site, match, offered, result):
    site.do("feature", "install", feature(site, "till", "1.10.2", ["acme 1"], under="earlier"))
    feature(site, "till", offered, ["acme 2"])
    site.flow("Control", "control", step(PROVISION, UpdateSiteLocation="file:sites", ProvisioningType="REPLACE"))
    site.put("Ctrl", "", FeatureVersionMatch=match)
    site.run()
    assert installed(site)[0] == {"till": result}


def test_provisioning_takes_the_highest_version_of_each_signed_feature(site):
    provision = step(PROVISION, UpdateSiteLocation="file: datatrans/sites", DeleteInstallSource="TRUE")
    site.flow("Control", "control", provision)
    first(site, under="datatrans/sites")
    folder = second(site, under="datatrans/sites")
    site.put("Ctrl", "")
    assert "till+1.1 is refused: it is not signed" in refusal(site)
    signed(site, folder)
    site.write(folder / "flows/Smuggled.flow", "")
    site.do("errors", "retry", "--all")
    assert "has changed since it was signed" in refusal(site)
    (folder / "flows/Smuggled.flow").unlink()
    site.do("errors", "retry", "--all")
    site.run()
    assert installed(site) == SECOND and parcels(site) == 0
    assert [path.name for path in folder.parent.iterdir()] == ["till+1.0"]
    site.put("Ctrl", "")
    signed(site, folder.parent / "till+1.0")
    assert "may only be replaced" in refusal(site)
    assert installed(site) == SECOND and (folder.parent / "till+1.0").exists()


@pytest.mark.parametrize("version, reason", [("1.0", "till 1.1 is installed"), ("1.2", "acme 2 is installed")])
def test_an_older_feature_or_an_older_plugin_in_one_needs_the_same_request(site, version, reason):
    site.do("feature", "install", feature(site, "till", "1.1", ["acme 2"]))
    site.flow("Control", "control", step(PROVISION, UpdateSiteLocation="datatrans/sites", ProvisioningType="REPLACE"))
    signed(site, feature(site, "till", version, ["acme 1"], under="datatrans/sites"))
    site.put("Ctrl", "")
    assert reason in refusal(site) and standing(site, "acme") == ("2", "ACTIVE")
    site.do("errors", "discard", "--all")
    site.put("Ctrl", "", AllowDowngrade="TRUE")
    site.run()
    assert installed(site)[:2] == ({"till": version}, {"acme": ("1", "ACTIVE")})


def test_a_feature_by_message_keeps_the_references_that_the_site_has_installed_and_adds_none(site):
    site.write("private", "CANARY")
    site.flow("Control", "control", step(PROVISION, UpdateSiteLocation="datatrans/sites", ProvisioningType="REPLACE"))

    def version(number, parameter, under="datatrans/sites"):
        folder = feature(site, "till", number, flows={"Sales": "XPDINTEG_CHECK_JMSHEADER_PROPERTY"}, under=under)
        site.edit(folder / "flows/Sales.flow", '_PROPERTY"', f'_PROPERTY" {parameter}="&#36;{{file:private}}"')
        signed(site, folder)
        return folder

    site.do("feature", "install", version("1", "PropertyValue", under="sites"))
    version("2", "PropertyValue")
    site.put("Ctrl", "")
    site.run()
    version("3", "JMSHeaderPropertyName")
    site.put("Ctrl", "")
    assert "Sales.flow:3: a feature that comes by message cannot add" in refusal(site)
    assert installed(site)[0] == {"till": "2"}


@pytest.mark.parametrize("old, new", [
    ("<Catch/>", '<Catch><Put Queue="Ctrl" Header.A="${file:private}"/></Catch>'),
    ("<ReadMessage ", "<Read "),
    ('"${file:private}"/>', '"${file:private}">text</ReadMessage>'),
])
def test_a_feature_by_message_adds_or_changes_no_reference_in_a_short_or_nested_step(site, old, new):
    site.write("private", "Ctrl")
    site.flow("Control", "control", step(PROVISION, UpdateSiteLocation="datatrans/sites", ProvisioningType="REPLACE"))
    flow = ('<Process Name="Sales" Trigger="sales"><Try><ReadMessage JndiDestinationKey="${file:private}"/>'
            "<Catch/></Try></Process>")

    def version(number, text, under="datatrans/sites"):
        folder = feature(site, "till", number, flows={"Sales": "XPDINTEG_CHECK_JMSHEADER_PROPERTY"}, under=under)
        site.write(folder / "flows/Sales.flow", text)
        signed(site, folder)
        return folder

    site.do("feature", "install", version("1", flow, under="sites"))
    version("2", flow.replace("<Catch/>", "<Catch><Confirm/></Catch>"))
    site.put("Ctrl", "")
    site.run()
    version("3", flow.replace(old, new))
    site.put("Ctrl", "")
    assert "Sales.flow:1: a feature that comes by message cannot add" in refusal(site)
    assert installed(site)[0] == {"till": "2"}
