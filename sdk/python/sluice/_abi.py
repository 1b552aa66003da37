"""The part of <sluice/abi.h> that this module uses, for ctypes. Each class names the struct that it stands for."""
import ctypes
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_int32, c_int64, c_size_t, c_uint16, c_uint32, c_uint64
from typing import Any, ClassVar

OK, INVALID, UNAVAILABLE, FAILED = range(4)
ERROR_SIZE = 2048
ALL = 2**64 - 1

Pointer = ctypes.c_void_p


class Struct(ctypes.Structure):
    name_in_c: ClassVar[str]


def struct(name_in_c: str, **fields: Any) -> Any:
    return type(name_in_c, (Struct,), {"name_in_c": name_in_c, "_fields_": list(fields.items())})


def can_fail(*parameters: Any) -> Any:
    """A function that gives a status, and whose last parameter is its sluice_error."""
    return CFUNCTYPE(c_int32, *parameters, Pointer)


Str = struct("sluice_str", data=c_char_p, size=c_size_t)
Header = struct("sluice_header", name=Str, value=Str, type=c_int32)
HeaderList = struct("sluice_headers", items=POINTER(Header), count=c_size_t)
Write = can_fail(Pointer, Str)
Sink = struct("sluice_sink", self=Pointer, write=Write)
Message = struct("sluice_message", size=c_uint32, priority=c_int32, id=Str, headers=HeaderList, body=Pointer,
                 expires=c_int64, created=c_int64)
Visit = can_fail(Pointer, POINTER(Message))
Visitor = struct("sluice_message_visitor", self=Pointer, visit=Visit)
Lease = struct("sluice_lease", service=Pointer, token=Pointer)

BodyApi = struct(
    "sluice_body_api", size=c_uint32,
    length=CFUNCTYPE(c_uint64, Pointer),
    read=can_fail(Pointer, c_uint64, c_uint64, Sink),
    copy_to=Pointer,
    clear=CFUNCTYPE(None, Pointer),
    append=can_fail(Pointer, Str),
    append_body=can_fail(Pointer, Pointer, c_uint64, c_uint64),
    append_file=can_fail(Pointer, c_int32))

RunApi = struct(
    "sluice_run_api", size=c_uint32,
    fact=CFUNCTYPE(Str, Pointer, c_int32),
    kind=CFUNCTYPE(c_uint32, Pointer),
    set_kind=CFUNCTYPE(None, Pointer, c_uint32),
    header_at=CFUNCTYPE(c_bool, Pointer, c_size_t, POINTER(Header)),
    find_header=CFUNCTYPE(c_bool, Pointer, Str, POINTER(Header)),
    set_header=can_fail(Pointer, POINTER(Header)),
    remove_header=CFUNCTYPE(None, Pointer, Str),
    body=CFUNCTYPE(Pointer, Pointer),
    new_body=CFUNCTYPE(Pointer, Pointer),
    free_body=CFUNCTYPE(None, Pointer, Pointer),
    note=Pointer, set_note=Pointer,
    read_input=can_fail(Pointer),
    visit_input=Pointer, on_failure=Pointer, set_dead_letter_queue=Pointer,
    put=can_fail(Pointer, Str, POINTER(Message)),
    take=can_fail(Pointer, Str, c_uint64, Visitor),
    browse=can_fail(Pointer, Str, c_uint64, Visitor),
    park=Pointer,
    get_state=can_fail(Pointer, Str, Sink),
    set_state=can_fail(Pointer, Str, Str),
    list_state=can_fail(Pointer, Str, Sink),
    join=Pointer, staging_name=Pointer, add_intent=Pointer, reserve_target=Pointer,
    post=can_fail(Pointer, Str, HeaderList),
    command_after_commit=Pointer,
    trace=CFUNCTYPE(None, Pointer, Str),
    finish_flow=CFUNCTYPE(None, Pointer),
    progress=can_fail(Pointer, c_uint64, c_uint64),
    claim=can_fail(Pointer, Str, POINTER(c_bool)),
    take_input=can_fail(Pointer, Str, POINTER(c_bool)),
    identify=CFUNCTYPE(None, Pointer, Str, Str),
    **{"raise": can_fail(Pointer, Str)})

HostApi = struct(
    "sluice_host_api", size=c_uint32,
    extension=CFUNCTYPE(Pointer, Pointer, Str),
    log=CFUNCTYPE(None, Pointer, c_int32, Str),
    site=can_fail(Pointer, c_int32, Sink),
    setting=Pointer, inside_roots=Pointer, find_queue=Pointer, send=Pointer, post=Pointer, subscribe=Pointer,
    unsubscribe=Pointer,
    acquire=can_fail(Pointer, Str, POINTER(Lease)),
    release=CFUNCTYPE(None, Pointer, Lease))

SourceApi = struct(
    "sluice_source_api", size=c_uint32,
    name=CFUNCTYPE(Str, Pointer),
    wake=CFUNCTYPE(None, Pointer, c_int64, c_bool),
    set_workers=Pointer,
    stopping=CFUNCTYPE(c_bool, Pointer),
    report=CFUNCTYPE(None, Pointer, Str, Str))

# What a plugin declares.

Param = struct("sluice_param", size=c_uint32, type=c_int32, flags=c_uint32, name=Str, aliases=Str, help=Str,
               fallback=Str, choices=Str, minimum=c_int64, maximum=c_int64, meanings=c_uint64)
Value = struct("sluice_value", size=c_uint32, param=c_uint32, suffix=Str, text=Str, number=c_int64)
Values = struct("sluice_values", items=POINTER(POINTER(Value)), count=c_size_t)
Create = can_fail(Pointer, Values, POINTER(Pointer))
Destroy = CFUNCTYPE(None, Pointer)
Declaration = struct(
    "sluice_declaration", size=c_uint32, name=Str, aliases=Str, summary=Str, details=Str, takes=c_uint32,
    gives=c_uint32, guarantee=c_int32, params=POINTER(POINTER(Param)), param_count=c_size_t, self=Pointer,
    create=Create, destroy=Destroy, guarantee_of=Pointer, gives_of=Pointer, headers=Str, short_name=Str, holds=c_int32,
    item_kinds=c_uint32)
OnHandle = can_fail(Pointer, Pointer)
Poll = can_fail(Pointer, c_bool)
Next = can_fail(Pointer, Pointer, POINTER(c_bool))
Settle = can_fail(Pointer, Pointer, c_bool)
Activity = struct("sluice_activity", size=c_uint32, declaration=POINTER(Declaration), run=OnHandle)
Adapter = struct("sluice_adapter", size=c_uint32, flags=c_uint32, declaration=POINTER(Declaration), start=OnHandle,
                 poll=Poll, next=Next, read=OnHandle, settle=Settle)
RegistrarApi = struct("sluice_registrar_api", size=c_uint32, add_activity=can_fail(Pointer, POINTER(Activity)),
                      add_adapter=can_fail(Pointer, POINTER(Adapter)))
Declare = can_fail(Pointer, Pointer, Pointer)
Entry = struct("sluice_plugin", size=c_uint32, abi_major=c_uint16, abi_minor=c_uint16, name=Str, version=Str,
               declare=Declare, start=Pointer, destroy=Destroy, extension=Pointer)
Load = can_fail(POINTER(Entry))

# Extensions and services.

Decided = can_fail(Pointer, c_int32)
DecisionHook = struct("sluice_decision_hook", self=Pointer, decided=Decided)
BatchesApi = struct("sluice_batches_api", size=c_uint32, after_decision=can_fail(Pointer, DecisionHook))
DeadlinesApi = struct("sluice_deadlines_api", size=c_uint32, limit=Pointer, time_left=CFUNCTYPE(c_int64, Pointer))
EndpointsApi = struct("sluice_endpoints_api", size=c_uint32, need=can_fail(Pointer, Str))
IsolationApi = struct("sluice_isolation_api", size=c_uint32, need=can_fail(Pointer, c_int32, Str))
SettingsApi = struct("sluice_settings_api", size=c_uint32, declare=can_fail(Pointer, Pointer), need=Pointer,
                     posts=can_fail(Pointer, Str))
LocalFiles = struct("sluice_local_files", size=c_uint32, self=Pointer,
                    write=can_fail(Pointer, Pointer, Str, Pointer, c_int32))


def sized(kind: Any, **fields: Any) -> Any:
    return kind(size=ctypes.sizeof(kind), **fields)


def table_of(handle: int, kind: Any) -> Any:
    """A handle begins with a pointer to its table of functions."""
    return kind.from_address(Pointer.from_address(handle).value)


def to_str(text: str | bytes) -> Any:
    """Bytes that are not UTF-8, as in some names of files, pass through a `str` unchanged."""
    data = text if isinstance(text, bytes) else text.encode(errors="surrogateescape")
    return Str(data, len(data))


def bytes_of(given: Any) -> bytes:
    # To read `data` as it is typed would look for a NUL, and there need be none.
    return ctypes.string_at(Pointer.from_buffer(given), given.size) if given.size else b""


def text_of(given: Any) -> str:
    return bytes_of(given).decode(errors="surrogateescape")
