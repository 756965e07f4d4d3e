"""A cartridge on upstream's runtime, for our host to drive."""

import offline  # noqa: F401

import json
import sys
import threading

from capdag.bifaci.cartridge_runtime import (
    WET_KEY_REQUEST,
    CartridgeRuntime,
    ClassifiedError,
    demux_peer_response,
    find_stream,
)
from capdag.bifaci.frame import AttributionClass
from capdag.bifaci.manifest import CapManifest
from capdag.cap.caller import CapArgumentValue
from ops import Op, OpMetadata

TEXT = "media:enc=utf-8"  # As upstream's released cartridges spell it.
FRAMES = "media:feed-frames"
LIST = {"is_sequence": True}
STREAM = {"is_sequence": True, "streaming": True}
definitions, handlers = [], {}


def named(name):
    return f"{TEXT};py-{name}"


def main_input(urn, **shape):
    return {"name": "input", "media_urn": urn, "required": True, "sources": [{"stdin": urn}], **shape}


def option(name, **more):
    sources = [{"cli_flag": f"--{name}"}]
    return {"name": name, "media_urn": named(name), "accepts": TEXT, "sources": sources,
            "required": "default_value" not in more, **more}


def output(name, urn, **more):
    return {"name": name, "media_urn": urn, "output_description": name, **more}


def cap(takes=None, gives=None, args=(), outputs=(), type_in=TEXT, **more):
    def declare(function):
        alias = "py-" + function.__name__
        urn = f'cap:in="{type_in}";out="{TEXT}";{alias}'
        handlers[urn] = function
        definitions.append({
            "urn": urn, "title": alias, "aliases": [alias], **more,
            "args": [main_input(type_in, **(takes or {})), *args],
            "outputs": [output("result", TEXT, **(gives or {})), *outputs],
        })
    return declare


def checked(received):
    if isinstance(received, Exception):
        raise received
    return received


def items(request):
    stream = checked(request.take_input().recv())
    while (item := checked(stream.recv())) is not None:
        yield item


def values(request, *names):
    streams = request.take_input().collect_streams()
    return [find_stream(streams, urn) for urn in (TEXT, *map(named, names))]


@cap()
def upper(request):
    [text] = values(request)
    request.emitter().progress(0.5, "half")
    request.emitter().emit_log("info", AttributionClass.INTERNAL, f"{len(text)} bytes")
    request.emitter().emit_cbor(text.decode().upper())


@cap()
def size(request):
    value = checked(request.take_input().recv()).collect_value()
    request.emitter().emit_cbor(str(len(value)))


@cap(gives=LIST)
def split(request):
    for word in values(request)[0].split():
        request.emitter().emit_list_item(word)


@cap(takes=LIST)
def sizes(request):
    request.emitter().emit_cbor(",".join(str(len(value)) for value, _ in items(request)))


@cap(args=[option("left"), option("right", default_value=7)])
def wrap(request):
    text, left, right = values(request, "left", "right")
    request.emitter().emit_cbor(left + text + right)


@cap(gives={"optional": True}, outputs=[
    output("length", named("length")),
    output("short", named("short"), optional=True, carries="input"),
])
def route(request):
    [text] = values(request)
    request.output_for(named("length")).emit_cbor(str(len(text)))
    (request.output_for(named("short")) if len(text) < 4 else request.emitter()).emit_cbor(text)


@cap()
def refuse(request):
    raise ClassifiedError("PY_REFUSED", AttributionClass.INPUT, "not this one")


@cap()
def number(request):
    request.emitter().emit_cbor(42)


@cap(takes=STREAM, gives=STREAM)
def relay(request):
    request.emitter().start_unbounded(True)
    try:
        for value, _ in items(request):
            request.emitter().emit_list_item(value)
    except Exception:
        print("py-relay was cut short", file=sys.stderr, flush=True)
        raise


@cap(metadata={"activity_timeout_secs": "1"})
def stall(request):
    [text] = values(request)
    if text == b"stall":
        threading.Event().wait()
    request.emitter().emit_cbor(text)


@cap(args=[option("urn")])
def ask(request):
    text, urn = values(request, "urn")
    response = request.peer().invoke(urn.decode(), [CapArgumentValue(TEXT, text)])
    # The answer earns credit only if the demux is given the call's id, which its frames bear.
    first = response.get()
    response.queue.appendleft(first)
    demuxed = demux_peer_response(response, request.peer().writer, first.id)
    answer = demuxed.collect_bytes_forwarding(request.emitter(), 0, 1)
    request.emitter().emit_cbor(b"<" + answer + b">")


@cap(takes=STREAM, gives=STREAM, type_in=FRAMES)
def frames(request):
    request.emitter().start_unbounded(True)
    for value, meta in items(request):
        request.emitter().emit_list_item(f"{meta['seq']}:{len(value)}")


def classify(request):
    """Stands in for the model that upstream's scaffold calls."""
    streams = request.take_input().collect_streams()
    label = "positive" if b"love" in find_stream(streams, TEXT) else "negative"
    request.emitter().emit_cbor(json.dumps({"label": label}).encode())


JUDGMENT = "media:fmt=json;record;semantic-judgment"
CLASSIFY = f'cap:classify;constrained;in="{TEXT}";language=en;out="{JUDGMENT}"'
handlers[CLASSIFY] = classify
definitions.append({
    "urn": CLASSIFY, "title": "classify", "aliases": ["classify"],
    "args": [main_input(TEXT), {**option("labels"), "media_urn": f"{TEXT};label-set"}],
    "outputs": [output("result", JUDGMENT)],
})


class Handler(Op):
    def __init__(self, function):
        self.function = function

    async def perform(self, dry, wet):
        self.function(wet.get_required(WET_KEY_REQUEST))

    def metadata(self):
        return OpMetadata.builder(self.function.__name__).build()


identity = {"urn": "cap:effect=none", "title": "identity", "aliases": ["identity"],
            "args": [main_input("media:")], "outputs": [output("output", "media:")]}
runtime = CartridgeRuntime.with_manifest(CapManifest.from_dict({
    "name": "py", "version": "1.0.0", "description": "Interop caps", "channel": "nightly",
    "registry_url": None, "cap_groups": [{"name": "default", "caps": [identity, *definitions]}],
    "pool_declarations": {"capacities": {urn: 1 for urn in handlers if urn.endswith("py-stall")}},
}))
for urn, function in handlers.items():
    runtime.register_op(urn, lambda function=function: Handler(function))
runtime.run()
