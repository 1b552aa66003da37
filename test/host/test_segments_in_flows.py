"""Where a file that comes in segments meets Call, Unique, Batch and the short write."""
import hashlib

import pytest

PARTS = [b"one ", b"two ", b"three"]
WHOLE = b"".join(PARTS)
PUT = '<Put Queue="Said"/>'
UNIQUE = '<Unique Key="{{header.DestinationName}}" For="1h"/>'


def send(flows):
    for index, part in enumerate(PARTS, 1):
        flows.put("In", part, FileId="1", DestinationName="a", SegmentCount=len(PARTS), SegmentIndex=index,
                  FileSize=len(WHOLE), Checksum=hashlib.sha256(WHOLE).hexdigest())
    flows.attempt("run", "--until-idle")


@pytest.mark.parametrize("read", ["<Read/>", "<MessageToFile/>"])
def test_each_caller_of_a_flow_that_reads_goes_on_once_with_the_whole_file(flows, read):
    flows.callable("Inner", read)
    flows.callable("Load", '<Call Flow="Inner"/>')
    flows.callable("Ends", "<Stop/>")
    flows.main('<Call Flow="Load"/>', "<Map>return 'main: ' .. body</Map>", PUT)
    flows.write("flows/Other.flow", f"""<Process Name="Other" Trigger="in"><Call Flow="Ends"/><Call Flow="Load"/>
        <Map>return 'other: ' .. body</Map>{PUT}</Process>""")
    send(flows)
    assert (flows.said(), flows.parked()) == (["main: one two three", "other: one two three"], [])


@pytest.mark.parametrize("steps", [
    f"{UNIQUE}<Read/>{PUT}",
    f'<XPDINTEG_MESSAGE_READ/><Batch Count="3">{PUT}</Batch>',
    '<XPDINTEG_MESSAGE_READ/><WriteFile DestinationPath="datatrans/out"/>',
])
def test_a_step_that_would_take_a_segment_for_the_file_parks_it_whole(flows, steps):
    flows.main(steps)
    send(flows)
    assert ["one segment of several" in reason for reason in flows.parked()] == [True] * len(PARTS)
    assert (flows.said(), flows.delivered()) == ([], {})
    flows.main("<Read/>", UNIQUE, PUT)
    flows.do("errors", "retry", "--all")
    flows.run()
    assert flows.said() == [WHOLE.decode()]


def test_a_key_that_tells_segments_apart_lets_each_pass_once(flows):
    flows.main('<Unique Key="{{header.FileId}}/{{header.SegmentIndex}}" For="1h"/><XPDINTEG_MESSAGE_READ/>', PUT)
    send(flows)
    send(flows)
    assert flows.said() == [part.decode() for part in PARTS]
