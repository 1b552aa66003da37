import pytest
from harness import step

TEXT = "Müller € [1]\r\n"
WRITE = step("XPDINTEG_FILE_WRITE_TO_FILE_SYSTEM", DestinationPath="datatrans/out")


def send(site, content, queue="Out", **values):
    site.send_files(queue, **values)
    site.drop("a.txt", content)
    site.attempt("run", "--until-idle")


def receive(site, content, **headers):
    site.flow("Receive", "in", step("XPDINTEG_MESSAGE_TO_FILE"), WRITE)
    site.put("In", content, DestinationName="a.txt", **headers)
    site.attempt("run", "--until-idle")


def reason(site):
    [error] = site.ask("errors", "list")
    return error["reason"]


@pytest.mark.parametrize("name, codec", [("IBM1140", "cp1140"), ("Cp1252", "cp1252"), ("UTF-16BE", "utf-16-be")])
def test_text_travels_as_utf8_and_is_written_in_the_encoding_that_is_asked_for(site, name, codec):
    send(site, TEXT.encode(codec), TransferMode="ASCII", Encoding=name)
    [message] = site.take_all("Out")
    assert (message["body"].decode(), message["headers"]["TransferMode"]) == (TEXT, "ASCII")
    receive(site, message["body"], TransferMode="ASCII", Encoding=name)
    assert site.delivered() == {"a.txt": TEXT.encode(codec)}


def test_binary_mode_changes_nothing(site):
    receive(site, b"\xef\xbb\xbf\xff\r\n", Encoding="IBM037")
    assert site.delivered() == {"a.txt": b"\xef\xbb\xbf\xff\r\n"}


def test_characters_survive_the_ends_of_segments_and_buffers(site):
    text = "€𝄞" * 100_000
    site.flow("Receive", "in", step("XPDINTEG_MESSAGE_TO_FILE", Encoding="UTF-16LE"), WRITE)
    send(site, text.encode("gb18030"), "In", TransferMode="ASCII", Encoding="GB18030", MessageSegmentSize=100_001)
    assert site.delivered() == {"a.txt": text.encode("utf-16-le")}


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16", "windows-1252"])
def test_an_xml_declaration_follows_the_conversion_to_utf8(site, encoding):
    document = "<?xml version='1.0' encoding='{}'?><a>Müller €</a>"
    send(site, document.format(encoding).encode(encoding), TransferMode="ASCII", Encoding=encoding)
    assert site.take_all("Out")[0]["body"].decode() == document.format("UTF-8")


@pytest.mark.parametrize("declared", ["", ' encoding="UTF-8"'])
def test_an_xml_declaration_follows_the_conversion_from_utf8(site, declared):
    receive(site, f'\ufeff<?xml version="1.0"{declared}?><a>€</a>', TransferMode="ASCII", Encoding="windows-1252")
    assert site.delivered()["a.txt"] == b'<?xml version="1.0" encoding="windows-1252"?><a>\x80</a>'


@pytest.mark.parametrize(
    "content, encoding, offset",
    [
        (b"x" * 3_000_000 + b"\xff", "UTF-8", 3_000_000),
        (b"abc\xe2\x82", "UTF-16", 3),
        ('\ufeff<?xml version="1.0"?>€'.encode(), "IBM037", 24),
    ],
    ids=["invalid", "cut short", "not in the character set"],
)
def test_bytes_that_cannot_be_written_fail_with_their_offset(site, content, encoding, offset):
    receive(site, content, TransferMode="ASCII", Encoding=encoding)
    assert f"offset {offset} " in reason(site) + " "
    assert site.delivered() == {}


def test_bytes_that_cannot_be_read_fail_with_their_offset(site):
    send(site, b"abcd\x81", TransferMode="ASCII", Encoding="windows-1252")
    assert "offset 4 " in reason(site)
    assert site.depth("Out") == 0


@pytest.mark.parametrize("encoding", ["Klingon", "ASCII//IGNORE"])
def test_an_unknown_encoding_is_invalid(site, encoding):
    receive(site, TEXT, TransferMode="ASCII", Encoding=encoding)
    assert f'Encoding "{encoding}"' in reason(site)
