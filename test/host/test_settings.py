"""Plugins declare their settings, and see only their own. test/fixtures/tenant.cpp is the third party."""
import pytest
from harness import adapter, fixture_library, params, queue, step


def component(name, **values):
    return f'<component name="{name}">{params(**values)}</component>'


def install(home, *names):
    for name in names:
        home.do("plugin", "install", fixture_library(name))
    return home


def test_every_shipped_plugin_declares_its_settings(home):
    listed = {one["name"]: one for one in home.ask("settings", "list")}
    assert set(listed) == {"host"} | {one["name"] for one in home.ask("plugin", "list")}
    assert all(one["declared"] for one in listed.values())
    assert [name for name, one in listed.items() if "all settings and secrets" in one["sees"]] == ["configuration"]
    assert "NAME.PASSWORD (text; secret)" in home.do("settings", "show", "database")
    assert 'did you mean "database"' in home.refuse("settings", "show", "databse")


def test_the_host_takes_each_setting_that_it_describes(home):
    described = home.ask("settings", "show", "host")["parameters"]
    home.configure(component("host", **{one["name"]: one["default"] or "" for one in described if not one["grouped"]},
                             **{f"acme.{one['name']}": {"Memory": "1GB", "Programs": "TRUE"}.get(one["name"], "80")
                                for one in described if one["grouped"]}))
    assert len(described) > 5 and home.ask("check")["faults"] == []


@pytest.mark.parametrize("name, values, cause", [
    ("database", {"Default.DBURL": "jdbc:sqlite:a.db"}, 'setting "Default.DBURL"; did you mean "Default.DBURI"?'),
    ("database", {"Stock.PASWORD": "x"}, 'did you mean "Stock.PASSWORD"?'),
    ("database", {"Stock.DBURI": "jdbc:sqlite:a.db", "Stok.USER": "a"}, "no Stok.DBURI"),
    ("database", {"Stock.TimeoutSeconds": "soon"}, 'Stock.TimeoutSeconds: "soon" is not a whole number'),
    ("database", {"DBURI": "jdbc:sqlite:a.db"}, "put Default."),
    ("databse", {"Default.DBURI": "jdbc:sqlite:a.db"}, 'did you mean "database"?'),
    ("publishing", {"Erp.Url": "https://127.0.0.1/", "Erp.HttpTokn": "x"}, 'did you mean "Erp.HttpToken"?'),
    ("publishing", {"Erp.HttpUser": "a"}, "needs Erp.Url"),
    ("events", {"Elemnt.Till": "7"}, 'did you mean "Element.Till"?'),
    ("bundle-control", {"TrustKey2": "x"}, 'did you mean "TrustedKey2"?'),
    ("users", {"MosquitoPidFile": "x"}, 'did you mean "MosquittoPidFile"?'),
    ("scripts", {"ScriptFolder": "x"}, 'did you mean "ScriptFolders"?'),
    ("mqtt", {"Url": "mqtt://127.0.0.1"}, "put it on each adapter"),
    ("retail", {"Anything": "x"}, "see `sluice settings show retail`"),
])
def test_a_mistake_in_a_component_is_named_and_no_host_starts_with_it(home, name, values, cause):
    home.configure(component(name, **values))
    [fault] = home.refuse("check").splitlines()
    assert fault.startswith("etc/sluice.xml:2: ") and cause in fault
    assert cause in home.refuse("run", "--until-idle")


def test_a_required_setting_is_missed_by_whatever_uses_its_plugin(relay):
    install(relay, "lodger").do("check")
    relay.edit("flows/Deliver.flow", "</Process>",
               '<XPDintegActivity Name="Note" ActivityName="lodger_NOTE"/></Process>')
    [fault] = [line for line in relay.refuse("check").splitlines() if "Region" in line]
    assert fault.startswith("flows/Deliver.flow:") and "add that component" in fault
    relay.configure(component("lodger", Region="north"))
    relay.do("check")


def test_no_row_goes_to_another_database_when_the_fault_shows_only_later(home):
    """The setting is not checked while its plugin is stopped, and so becomes part of the last good configuration."""
    home.configure(queue("In"), adapter("XPDINTEG_JMS_DESTINATION_ADAPTER", "In", "in", JndiDestinationKey="In"),
                   component("database", **{"Default.DBURL": "jdbc:sqlite:real.db"}))
    home.flow("Store", "in", step("XPDINTEG_MESSAGE_TO_DB_SQL"), step("XPDINTEG_DB_WRITE"))
    home.do("plugin", "stop", "database")
    home.run()
    home.put("In", "CREATE TABLE t (v)")
    home.attempt("plugin", "start", "database")
    assert "Default.DBURL" in home.refuse("run", "--until-idle")
    assert "Default.DBURL" in home.refuse("db", "run", stdin="CREATE TABLE u (v)")
    assert [one["state"] for one in home.ask("flow", "list")] == ["waiting"]
    assert home.depth("In") == 1 and list(home.path.glob("*.db")) == []
    home.edit("etc/sluice.xml", "DBURL", "DBURI")
    home.run()
    assert home.depth("In") == 0 and [path.name for path in home.path.glob("*.db")] == ["real.db"]


def test_a_plugin_reads_its_settings_as_it_declared_them(home):
    install(home, "tenant")
    assert home.do("tenant", "try", "settings", "a") == "2 none"
    home.configure(component("tenant", Lanes=7, OutDir="datatrans", **{"Back.Office.url": "there"}))
    assert home.do("tenant", "try", "settings", "back.office") == "7 there"
    home.edit("etc/sluice.xml", '"7"', '"13"')
    assert 'etc/sluice.xml:2: component "tenant": nobody wants 13 lanes' in home.refuse("check")


def test_a_plugin_that_declares_nothing_reads_any_name_from_its_component(home):
    install(home, "elder").configure(component("elder", Colour="red", OutDri="x"))
    assert home.do("elder", "try", "setting", "elder", "Colour") == "red"
    [warning] = home.ask("check")["warnings"]
    assert 'did you mean "OutDir"' in warning["message"]


def test_what_is_secret_follows_from_the_declaration(home):
    install(home, "tenant", "elder", "warden")
    home.configure(component("tenant", PageToken="page-seven", **{"Till.Pin": "CANARY-1"}),
                   component("elder", ApiToken="CANARY-2", Code="CANARY-3"))
    assert "CANARY" not in home.do("config", "show")
    assert home.do("warden", "try", "sections") == "component/tenant/PageToken=page-seven\n"


@pytest.fixture
def estate(home):
    install(home, "tenant", "warden", "elder").configure(
        queue("Q"), component("host", MaxAttempts=4),
        component("database", **{"A.DBURI": "jdbc:sqlite:a.db", "A.PASSWORD": "CANARY"}),
        adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", "In", "t", SourcePath="datatrans/in", Till=7),
        adapter("SLUICE_EVENTS_TO_QUEUE", "Told", EventTopics="told", Queue="Q"),
        f'<resource-mapping type="M">{params(Shop="north", Code="mine", FtpPassword="CANARY")}</resource-mapping>')
    return home


@pytest.mark.parametrize("name", ["tenant", "elder"])
def test_a_plugin_sees_only_its_own_settings_and_those_that_feed_any_step(estate, name):
    assert estate.do(name, "try", "sections").splitlines() == [
        "adapter/In/Till=7", "resource-mapping/M/Shop=north", "resource-mapping/M/Code=mine",
        "component/host/MaxAttempts=4"]
    for words in (["setting", "database", "A.DBURI"], ["setting", "adapter:In", "SourcePath"], ["folders"],
                  ["setting", "resource-mapping:M", "FtpPassword"], ["text"]):
        assert "must declare that it needs" in estate.refuse(name, "try", *words)


def test_a_plugin_that_asks_for_more_gets_that_and_operators_see_it(estate):
    seen = estate.do("warden", "try", "sections")
    assert "component/database/A.DBURI=" in seen and "adapter/In/SourcePath=" in seen and "CANARY" not in seen
    assert "In=datatrans/in" in estate.do("warden", "try", "folders").splitlines()
    assert "needs secrets" in estate.refuse("warden", "try", "setting", "database", "A.PASSWORD")
    needs = {one["name"]: one["sees"] for one in estate.ask("plugin", "list")}
    assert needs["warden"] == ["all settings but secrets", "the storage tenant"] and needs["tenant"] == []


def test_the_site_can_trust_a_plugin_that_cannot_be_rebuilt(estate):
    estate.edit("etc/sluice.xml", params(MaxAttempts=4), params(TrustedPlugins="other, Elder"))
    assert estate.do("elder", "try", "setting", "database", "A.PASSWORD") == "CANARY"
    assert "<sluice" in estate.do("elder", "try", "text")
    assert "all settings and secrets" in estate.ask("settings", "show", "elder")["sees"]
    estate.refuse("tenant", "try", "text")
