"""Builds IBM MQ's headers from their published layouts, with no help from Sluice."""
import struct
from typing import NamedTuple

CODECS = {1208: "utf-8", 819: "latin-1", 437: "cp437", 1252: "cp1252", 37: "cp037", 273: "cp273", 500: "cp500",
          1140: "cp1140"}


class Form(NamedTuple):
    """Describes a header or a body."""
    name: str = ""
    ccsid: int = 1208
    encoding: int = 273

    def pack(self, layout, *values):
        """As struct.pack does, but a str is encoded and padded with blanks."""
        order, blank = "<" if self.encoding & 15 == 2 else ">", " ".encode(CODECS[self.ccsid])
        fields = [one.encode(CODECS[self.ccsid]) + blank * 64 if isinstance(one, str) else one for one in values]
        return struct.pack(order + layout, *fields)


DESCRIPTOR = {
    "Version": 2, "Report": 0, "MsgType": 8, "Expiry": -1, "Feedback": 0, "Priority": -1, "Persistence": 2,
    "MsgId": b"", "CorrelId": b"", "BackoutCount": 0, "ReplyToQ": "", "ReplyToQMgr": "", "UserIdentifier": "",
    "AccountingToken": b"", "ApplIdentityData": "", "PutApplType": 0, "PutApplName": "", "PutDate": "", "PutTime": "",
    "ApplOriginData": "", "GroupId": b"", "MsgSeqNumber": 1, "Offset": 0, "MsgFlags": 0, "OriginalLength": -1}


def mqmd(own, following, **fields):
    values = list({**DESCRIPTOR, **fields}.values())
    whole = own.pack("4s5i2i8s2i24s24si48s48s12s32s32si28s8s8s4s24s4i", "MD", *values[:5], following.encoding,
                     following.ccsid, following.name, *values[5:])
    return whole[:324 if values[0] == 1 else 364]


def mqdlh(own, following, Reason=2053, DestQName="F.REQ", PutApplName=""):
    return own.pack("4sii48s48sii8si28s8s8s", "DLH", 1, Reason, DestQName, "", following.encoding, following.ccsid,
                    following.name, 0, PutApplName, "", "")


def mqrfh2(own, following, folders, NameValueCCSID=1208):
    codec = "utf-8" if NameValueCCSID == 1208 else "utf-16-le" if own.encoding & 15 == 2 else "utf-16-be"
    rest = b""
    for folder in folders:
        while len(folder.encode(codec)) % 4:
            folder += " "
        rest += own.pack("i", len(folder.encode(codec))) + folder.encode(codec)
    return own.pack("4s4i8s2i", "RFH", 2, 36 + len(rest), following.encoding, following.ccsid, following.name, 0,
                    NameValueCCSID) + rest


WINDOWS = Form("FCREDRQ", 437, 546)


def credit(form=WINDOWS, surname="Smith", major=418, minor=28):
    return form.pack("32s8s6s2xii4s", surname, "01731972", "767216", major, minor, "GBP")


def credit_message(reason=None):
    """The request of a branch, as it was sent or as a dead letter."""
    fields = {"MsgType": 1, "Priority": 4, "Persistence": 1, "ReplyToQ": "F.REP", "ReplyToQMgr": "BRANCH.QMGR.2416",
              "MsgId": bytes.fromhex("414d5120544553542020202020202020D1C9434420000205"), "UserIdentifier": "CLERK237",
              "PutApplType": 11, "PutApplName": "actmng.exe", "PutDate": "20060417", "PutTime": "18104245"}
    if reason is None:
        return mqmd(WINDOWS, WINDOWS, **fields) + credit()
    mainframe = Form("MQDEAD", 500, 785)
    return mqmd(WINDOWS, mainframe, **fields) + mqdlh(mainframe, WINDOWS, reason) + credit()
