import shutil

from fleet_estate import feature, put_files
from harness import wait_for


def back_up(member, tmp_path):
    member.do("backup", tmp_path / "backup.zip")

    def restore():
        member.down()
        shutil.rmtree(member.path)
        member.path.mkdir()
        member.do("restore", tmp_path / "backup.zip")
        member.up()
    return restore


def test_a_restored_site_gets_the_feature_again_and_goes_on_receiving(estate, tmp_path):
    [site] = estate.open("north")
    restore = back_up(site, tmp_path)
    estate.await_rollout(estate.roll_out(feature(tmp_path, "1", put_files())), "done")
    restore()
    wait_for(lambda: site.status()["running"] and site.features())
    estate.office.do("sites", "send", "-", "--to", "all", "-HDestinationName=prices.csv", stdin="milk")
    assert wait_for(lambda: site.read("datatrans/inbound/prices.csv")) == b"milk"


def test_a_restored_head_office_takes_no_site_back_unasked_and_repeats_no_send(estate, tmp_path):
    office = estate.office
    [site] = estate.open("north")
    first = estate.roll_out(feature(tmp_path, "1", put_files()))
    estate.await_rollout(first, "done")

    def send(line):
        office.do("sites", "send", "-", "--to", "all", "-HDestinationName=log", stdin=line)

    site.down()
    send("one\n")
    restore = back_up(office, tmp_path)
    site.up()
    estate.await_rollout(estate.roll_out(feature(tmp_path, "2", put_files())), "done")
    restore()
    wait_for(lambda: estate.site("north")["drift"] == ["has pricing 2, and should have 1"])
    # An order that was given meanwhile would be ahead of these, each of which takes a survey and a report.
    for line in ("two\n", "three\n", "four\n"):
        seen = estate.site("north")["last_seen"]
        wait_for(lambda: estate.site("north")["last_seen"] > seen)
        send(line)
    wait_for(lambda: site.read("datatrans/inbound/log") == b"one\ntwo\nthree\nfour\n")
    assert site.features() == {"pricing": "2"} and len(site.ask("history", "pricing+1")) == 2
    estate.await_rollout(estate.roll_out(feature(tmp_path, "3", put_files())), "done")


def test_an_order_that_was_due_at_the_backup_takes_no_site_back(estate, tmp_path):
    [site] = estate.open("north")
    site.down()
    first = estate.roll_out(feature(tmp_path, "1", put_files()))
    estate.await_step(first, "north", "sent")
    restore = back_up(estate.office, tmp_path)
    site.up()
    estate.await_rollout(first, "done")
    estate.await_rollout(estate.roll_out(feature(tmp_path, "2", put_files())), "done")
    third = estate.roll_out(feature(tmp_path, "3", put_files()))
    estate.await_rollout(third, "done")
    estate.office.do("rollout", "undo", third)
    estate.await_rollout(third, "undone")
    restore()
    for name in ("a", "b"):
        estate.office.do("sites", "send", "-", "--to", "all", f"-HDestinationName={name}", stdin="x")
        wait_for(lambda: site.read(f"datatrans/inbound/{name}"))
        seen = estate.site("north")["last_seen"]
        wait_for(lambda: estate.site("north")["last_seen"] > seen)
    assert site.features() == {"pricing": "2"} and "pricing+1" not in site.do("history", "--limit", "6")
