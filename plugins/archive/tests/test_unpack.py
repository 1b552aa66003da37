import gzip
import json
import random
import resource
import subprocess
import tarfile
import zipfile

import pytest
from archive_samples import flipped, tar_of, through, zip_of
from folder_site import PUT, WRITE
from harness import adapter, queue

TEXT = b"sku,price\nA,1.10\nB,2.50\n"
BYTES = random.Random(1).randbytes(600_000)
EACH = f"<ForEach>{WRITE}</ForEach>"


@pytest.mark.parametrize("after", [WRITE, EACH])
def test_one_member_is_given_under_its_own_name_with_or_without_for_each(site, after, tmp_path):
    (tmp_path / "l").write_bytes(BYTES)
    subprocess.run(["zip", "-q", "-fz", "zip64.zip", "l"], cwd=tmp_path, check=True)
    site.steps("<Unpack/>", after).feed({
        "a.csv.GZ": gzip.compress(BYTES),
        "b.zst": through("zstd", BYTES),
        "c.zip": zip_of(("sub/", ""), ("sub/c.json", BYTES), comment=b"PK\5\6" + b"x" * 40000),
        "d.tar": tar_of(("./", tarfile.DIRTYPE), ("./d.txt", BYTES)),
        "e.tgz": gzip.compress(tar_of(("e", BYTES))),
        "f.data": through("zstd", tar_of(("f", BYTES), format=tarfile.GNU_FORMAT)),
        "g.gz": gzip.compress(BYTES[:9]) + gzip.compress(b"") + gzip.compress(BYTES[9:]) + bytes(700),
        "h.zst": through("pzstd -q", BYTES[:9]) + through("zstd", BYTES[9:]),
        "i.zip": zip_of(("i", BYTES), method=zipfile.ZIP_STORED) + bytes(300),
        "j.zip": through("zip - -", BYTES),
        "k": gzip.compress(BYTES),
        "l.zip": (tmp_path / "zip64.zip").read_bytes(),
        "empty.gz": gzip.compress(b""),
        "empty.zip": zip_of(("nothing", "")),
    })
    assert site.reasons() == {}
    names = ["a.csv", "b", "sub/c.json", "d.txt", "e", "f", "g", "h", "i", "-", "k", "l"]
    assert site.written() == {**dict.fromkeys(names, BYTES), "empty": b"", "nothing": b""}


def test_several_members_are_the_items_of_for_each(site):
    members = [("a.csv", TEXT), ("deep/b.bin", BYTES), ("c.json", b"")]
    site.steps("<Unpack/>", f"<ForEach>{PUT}</ForEach>")
    site.feed({"1.zip": zip_of(*members), "2.tar.gz": gzip.compress(tar_of(*members))})
    got = [(*map(one["headers"].get, ("ArchiveName", "SourceName", "ContentType")), one["body"])
           for one in site.messages()]
    types = ["text/csv", "application/octet-stream", "application/json"]
    assert got == [(archive, name, kind, content) for archive in ("1.zip", "2.tar.gz")
                   for (name, content), kind in zip(members, types)]


def test_a_file_that_has_come_over_a_queue_is_written_under_its_members_names(relay):
    relay.write("flows/Out.flow", f'<Process Name="Out" Trigger="relay/message"><Read/><Unpack/>{EACH}</Process>')
    for flow in (relay.path / "flows").glob("*.flow"):
        if "relay/message" in flow.read_text() and flow.name != "Out.flow":
            flow.unlink()
    relay.drop("two.zip", zip_of(("a", "1"), ("b", "2")))
    relay.drop("one.zip", zip_of(("c", "3")))
    relay.drop("d.gz", gzip.compress(b"4"))
    relay.run()
    assert relay.delivered() == {"a": b"1", "b": b"2", "c": b"3", "d": b"4"}


@pytest.mark.parametrize("read, unpack", [("<Read/>", 'Format="jsonl"'), ('<Read Format="jsonl"/>', "")])
def test_with_a_format_the_items_are_the_records_of_one_member_or_of_several(site, read, unpack):
    site.steps(f'<Unpack Optional="TRUE" {unpack}/>', f"<ForEach>{PUT}</ForEach>", read=read)
    site.feed({"1.gz": gzip.compress(b"1\n2\n"), "2.zip": zip_of(("a", "3\n4\n")),
               "3.zip": zip_of(("b", "5\n"), ("c", "6\n7\n")), "4": b"8\n", "5.zip": zip_of(("d", "9\n"), ("e", "{"))})
    assert [(one["headers"]["SourceName"], json.loads(one["body"])) for one in site.messages()] == [
        ("1", 1), ("1", 2), ("a", 3), ("a", 4), ("b", 5), ("c", 6), ("c", 7), ("4", 8)]
    assert 'member "e"' in site.reasons()["5.zip"]


def test_a_later_flow_can_state_the_format_of_a_member(site):
    site.configure(queue("Next"),
                   adapter("XPDINTEG_JMS_DESTINATION_ADAPTER", "Next", "next", JndiDestinationKey="Next"))
    site.write("flows/Next.flow", f'<Process Name="Next" Trigger="next"><Read Format="csv"/><ForEach>{PUT}</ForEach>'
               "</Process>")
    site.steps("<Unpack/>", '<Put Queue="Next"/>').feed({"a.csv.gz": gzip.compress(TEXT)})
    assert [json.loads(one["body"])["sku"] for one in site.messages()] == ["A", "B"]


def fed_by_queue(site, steps, *messages):
    site.configure(queue("In"), adapter("XPDINTEG_JMS_DESTINATION_ADAPTER", "In", "in", JndiDestinationKey="In"))
    site.write("flows/In.flow", f'<Process Name="In" Trigger="in"><Read/>{steps}</Process>')
    for body, content_type in messages:
        site.put("In", body, ContentType=content_type)
    return [(one["headers"]["ContentType"], one["body"]) for one in site.steps().feed({}).messages()]


def test_a_member_leaves_the_run_with_a_plain_type(site):
    site.steps("<Unpack/>", PUT).feed({"a.json.gz": gzip.compress(b"[1]")})
    assert [one["headers"]["ContentType"] for one in site.messages()] == ["application/json"]


def test_a_sender_cannot_mark_a_body_as_a_member(site):
    got = fed_by_queue(site, f"<ForEach>{PUT}</ForEach>", (b"[1,2]", "application/json; member=1"))
    assert [body for _, body in got] == [b"1", b"2"]


def test_a_senders_type_does_not_turn_files_into_records(site):
    got = fed_by_queue(site, f"<Unpack/><ForEach>{PUT}</ForEach>", (zip_of(("a.csv", TEXT)), "text/plain"),
                       (zip_of(("b.csv", TEXT), ("c.csv", TEXT)), "text/plain"), (gzip.compress(TEXT), "text/csv"))
    assert got == [("text/csv", TEXT)] * 4


@pytest.mark.parametrize("steps, bodies", [
    (f"<Map>return body</Map><ForEach>{PUT}</ForEach>", [b"1", b"2"]),
    (f"<ForEach><ForEach>{PUT}</ForEach></ForEach>", [b"1", b"2"]),
    (f"<ForEach><Map>return 1</Map></ForEach><ForEach>{PUT}</ForEach>", [b"[1,2]"])])
def test_a_body_is_a_member_until_a_step_replaces_it(site, steps, bodies):
    site.steps("<Unpack/>", steps).feed({"a.json.gz": gzip.compress(b"[1,2]")})
    assert [one["body"] for one in site.messages()] == bodies


def test_clutter_and_unwanted_members_are_passed_over(site):
    site.steps('<Unpack Members="*.csv; docs/*.pdf"/>', EACH).feed({
        "mac.zip": zip_of(("__MACOSX/._a.csv", "x"), (".DS_Store", "x"), ("a.csv", "1"), ("readme.txt", "x")),
        "mac.tar": tar_of(("._B.CSV", b"xx"), ("B.CSV", b"22"), ("link", tarfile.SYMTYPE), ("docs/c.pdf", b"33"),
                          ("d.pdf", b"xx"))})
    assert site.written() == {"a.csv": b"1", "B.CSV": b"22", "docs/c.pdf": b"33"}


def test_names_in_old_and_new_character_sets_become_utf8(site):
    def unmarked(stored):
        return zip_of(("x" * len(stored), "1")).replace(b"x" * len(stored), stored)

    site.steps("<Unpack/>", WRITE).feed({
        "marked.zip": zip_of(("Käse€1", "1")), "mac.zip": unmarked("Käse2".encode()),
        "dos.zip": unmarked("Käse3".encode("cp437")), "windows.zip": zip_of(("sub\\4", "1")),
        "pax.tar": tar_of(("Käse€5", b"1 ")),
        "latin.tar": tar_of(("Käse6", b"1 "), format=tarfile.GNU_FORMAT, encoding="latin-1")}, env={"LC_ALL": "C"})
    assert set(site.written()) == {"Käse€1", "Käse2", "Käse3", "sub/4", "Käse€5", "Käse6"}


def test_members_that_could_do_harm_make_the_whole_archive_invalid(site, tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = 0o120777 << 16
    (tmp_path / "a").write_bytes(TEXT)
    subprocess.run(["zip", "-q", "-P", "secret", "locked.zip", "a"], cwd=tmp_path, check=True)
    good = ("a.csv", TEXT)
    cases = {f"{number}.zip": (zip_of(good, (name, "x")), "would lead out of a folder")
             for number, name in enumerate(["../x", "/x", "a/../../x", "..\\x", "C:\\x"])}
    cases |= {f"{kind.decode()}.tar": (tar_of(good, ("b", kind)), "is a link or a device")
              for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE, tarfile.FIFOTYPE)}
    site.steps("<Unpack/>", EACH).refuses({
        **cases, "up.tar": (tar_of(("../x", TEXT)), "would lead out"),
        "link.zip": (zip_of(good, (link, "a.csv")), "is a link"),
        "line.zip": (zip_of(("a\nb", "x")), "control character"),
        "twice.zip": (zip_of(good, ("./a.csv", "x")), 'two members called "a.csv"'),
        "locked.zip": ((tmp_path / "locked.zip").read_bytes(), "protected by a password")})


def test_what_is_no_whole_archive_is_named(site):
    packed, zipped, tar = gzip.compress(TEXT), zip_of(("a", TEXT), ("b", TEXT)), tar_of(("a", TEXT), ("b", TEXT))
    site.steps('<Unpack Optional="TRUE"/>', EACH).refuses({
        "checksum.gz": (flipped(packed, -8), "incorrect data check"),
        "length.gz": (flipped(packed, -4), "incorrect length check"),
        "checksum.tgz": (flipped(gzip.compress(tar + bytes(1 << 20)), -8), "incorrect data check"),
        "garbage.gz": (packed + b"\0\0more", "other data after its end"),
        "second.gz": (packed + packed[:-1], "cut short"),
        "garbage.zst": (through("zstd", TEXT) + b"more", "other data after its end"),
        "directory.zip": (zipped[:zipped.index(b"PK\1\2")], "the directory at its end is missing"),
        "garbage.zip": (zipped + b"more", "other data after its end"),
        "joined.zip": (zipped + zipped, "not where it should be"),
        "boundary.tar": (tar[:1024], "the mark of its end is missing"),
        "boundary.tar.gz": (gzip.compress(tar[:2048]), "the mark of its end is missing"),
        "header.tar": (flipped(tar, 1024), "the tar cannot be read"),
        "hole.tar": (tar[:1024] + bytes(512) + tar[1536:], "damaged"),
        "joined.tar": (tar + tar, "other data after its end"),
        "empty.zip": (zip_of(), "holds no file"),
        "empty.tar": (tar_of(), "holds no file"),
        "nothing.zip": (b"", "the body is empty"),
        "text.gz": (TEXT, "does not begin as"),
        "a.xz": (through("xz", TEXT), "packed with xz")})


def test_no_cut_and_no_changed_bit_gives_another_content(site):
    samples = {"gz": gzip.compress(TEXT), "zst": through("zstd", TEXT), "zip": zip_of(("a", TEXT), ("b", TEXT)),
               "tgz": gzip.compress(tar_of(("a", TEXT), ("b", TEXT)))}
    cut = {f"cut{size}.{kind}": data[:size] for kind, data in samples.items() for size in range(0, len(data), 3)}
    changed = {f"bit{place}.{kind}": flipped(data, place) for kind, data in samples.items()
               for place in range(len(data))}
    site.steps("<Unpack/>", '<ForEach><WriteFile DestinationPath="datatrans/out" '
               'DestinationName="{{header.ArchiveName}}/{{header.SourceName}}"/></ForEach>').feed(cut | changed)
    parked, written = site.reasons(), site.written()
    assert set(cut) <= set(parked)
    assert written == {f"{name}/{member}": TEXT for name in set(changed) - set(parked)
                       for member in (("a", "b") if name.endswith(("zip", "tgz")) else (name.split(".")[0],))}


def test_content_past_the_limits_is_refused(site):
    most, more = bytes(3_000_000), bytes(3_000_001)
    lying = zip_of(("a", more)).replace(len(more).to_bytes(4, "little"), (5).to_bytes(4, "little"))
    site.steps('<Unpack MaxSize="3000000" MaxMembers="3"/>', EACH).refuses({
        "a.gz": (gzip.compress(more), "larger than MaxSize, 3000000 bytes"),
        "a.zst": (through("zstd", more), "MaxSize"),
        "sum.zip": (zip_of(("a", most), ("b", "x")), "MaxSize"),
        "lying.zip": (lying, "wrong size"),
        "clutter.tgz": (gzip.compress(tar_of(("._a", more), ("b", TEXT))), "MaxSize"),
        "padding.tgz": (gzip.compress(tar_of(("a", TEXT)) + more * 2), "MaxSize"),
        "many.zip": (zip_of(*((name, "") for name in "abcd")), "MaxMembers, 3"),
        "many.tar": (tar_of(*((name, b"") for name in "abcd")), "MaxMembers, 3")})
    assert site.feed({"b.gz": gzip.compress(most), "c.tar": tar_of(("c", most))}).written() == {"b": most, "c": most}


def test_a_bomb_meets_the_default_limit(site):
    bomb = through("zstd", bytes(64 << 20)) * 100
    site.steps("<Unpack/>", WRITE).refuses({"a.zst": (bomb, "larger than MaxSize, 2147483648 bytes")})


def test_a_long_bomb_is_not_written_to_the_disk(site):
    bomb = gzip.compress(bytes(16 << 20)) * 640
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock
    site.steps('<Unpack MaxSize="300000000"/>', WRITE).refuses({"a.gz": (bomb, "larger than MaxSize")})
    written = (resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock - before) * 512
    assert written < 100 << 20


def test_archives_within_an_archive_share_the_limit(site):
    inner = gzip.compress(bytes(600))
    site.steps("<Unpack/>", f'<ForEach><Unpack MaxSize="1000"/>{WRITE}</ForEach>')
    site.refuses({"two.zip": (zip_of(("a.gz", inner), ("b.gz", inner)), "MaxSize")})
    assert site.feed({"one.zip": zip_of(("a.gz", inner))}).written() == {"a": bytes(600)}


def test_content_that_packs_very_well_is_whole(site):
    content = b"a" * (20 << 20) + b"end"
    assert site.steps("<Unpack/>", WRITE).feed({"a.gz": gzip.compress(content, 1)}).written() == {"a": content}


def test_a_timeout_ends_the_step(site):
    site.steps('<Try><Unpack Timeout="50ms" MaxSize="1000000000000"/>', f"<Catch>{PUT}</Catch></Try>")
    (message,) = site.feed({"a.zst": through("zstd", bytes(64 << 20)) * 2000}).messages()
    assert message["headers"]["ErrorKind"] == "failed" and "Timeout" in message["headers"]["ErrorReason"]


def test_check_explains_what_format_means(site):
    assert "Format is that of the content" in site.steps('<Unpack Format="zip"/>').refuse("check")


@pytest.mark.parametrize("after", [
    WRITE,
    PUT,
    "<Pack/>" + WRITE,
    "<Map>return body</Map>" + WRITE,
    f'<Batch Count="1">{WRITE}</Batch>',
    f"<ForEach>{PUT}</ForEach>{WRITE}",
    f'<Try><ForEach><Fail Reason="no"/></ForEach><Catch>{WRITE}</Catch></Try>',
])
def test_several_members_are_not_passed_on_as_if_they_were_one(site, after):
    site.steps("<Unpack/>", after).feed({"two.zip": zip_of(("a", TEXT), ("b", TEXT))})
    assert (site.written(), site.messages()) == ({}, [])
    assert "the archive holds 2 files, and this step takes one" in site.reasons()["two.zip"]


def test_steps_that_leave_several_members_alone_may_stand_around_for_each(site):
    site.steps("<Unpack/>", '<Unique Key="{{header.SourceName}}" For="1h"/>', f"<ForEach>{PUT}</ForEach>", EACH,
               '<ForEach Collect="json"><Map>return header.SourceName</Map></ForEach>', PUT)
    site.feed({"two.zip": zip_of(("a", TEXT), ("b", TEXT))})
    assert site.written() == {"a": TEXT, "b": TEXT}
    assert [one["body"] for one in site.messages()] == [TEXT, TEXT, b'["a","b"]']
