"""Validate with an XML Schema."""
import pytest

XSD = """<schema xmlns="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:shop" elementFormDefault="qualified">
<element name="order"><complexType><sequence><element name="line" maxOccurs="unbounded"><complexType>
  <sequence><element name="price"><simpleType>
    <restriction base="decimal"><fractionDigits value="2"/></restriction></simpleType></element></sequence>
  <attribute name="name" type="string"/></complexType></element></sequence></complexType></element>
</schema>"""


def order(*prices):
    lines = "".join(f'\n<line name="é"><price>{one}</price></line>' for one in prices)
    return f'<order xmlns="urn:shop">{lines}</order>'


@pytest.fixture
def shop(site):
    site.schema(XSD, "s.xsd")
    site.flows.main("<Read/>", '<Validate Schema="etc/s.xsd"/>', '<Put Queue="Said"/>')
    return site.flows


def test_a_valid_document_goes_on_unchanged_in_the_encoding_that_its_sender_names(shop):
    document = order("19.99").encode("cp1252")
    shop.put("In", document, ContentType="text/xml; charset=windows-1252")
    shop.run()
    assert [message["body"] for message in shop.take_all("Said")] == [document]


def test_each_fault_has_its_path_and_line(shop):
    assert shop.outcome(order("1", *["1.001"] * 12)) == []
    [reason] = shop.parked()
    assert "it is not valid against s.xsd: /order/line[2]/price, line 3: " in reason and "fractionDigits" in reason
    assert reason.count(", line ") == 10 and reason.endswith("; and 2 more")


def test_check_refuses_what_only_a_later_version_of_the_standard_has(site):
    assert "not a usable schema" in site.refusal(XSD.replace("<attribute ", '<assert test="1"/><attribute '), "s.xsd")
