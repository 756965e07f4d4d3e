"""Upstream's switch, relay and host around one cartridge program.

Reads a JSON list of calls on stdin, makes them in turn and prints what each answered.
"""

import offline  # noqa: F401

import io
import json
import os
import subprocess
import sys
import threading

import cbor2
from capdag.bifaci.frame import CreditDirection, Frame, FrameType, MessageId, compute_checksum
from capdag.bifaci.host_runtime import CartridgeHost
from capdag.bifaci.io import FrameReader, FrameWriter
from capdag.bifaci.manifest import CapManifest
from capdag.bifaci.policy import HostPolicy, NetworkPolicy
from capdag.bifaci.relay import RelaySlave
from capdag.bifaci.relay_switch import RelaySwitch, SocketPair

WINDOW = 32


def pipe():
    ends = os.pipe()
    return os.fdopen(ends[0], "rb"), os.fdopen(ends[1], "wb")


def background(function, *args):
    threading.Thread(target=function, args=args, daemon=True).start()


def connect(cartridge):
    host, policy = CartridgeHost(), HostPolicy(NetworkPolicy.OFFLINE)
    host.set_policy(policy)
    host.attach_cartridge(cartridge.stdout, cartridge.stdin)
    to_host, from_host, to_relay, from_relay = pipe(), pipe(), pipe(), pipe()
    relay = RelaySlave(FrameReader(from_host[0]), FrameWriter(to_host[1]))
    background(host.run, to_host[0], from_host[1])
    background(relay.run, FrameReader(to_relay[0]), FrameWriter(from_relay[1]))
    return RelaySwitch([SocketPair("only", from_relay[0], to_relay[1])], policy)


class Call:
    """One request. Its streams are sent in the order given, within their credit."""

    def __init__(self, switch, cap, labels):
        self.labels = labels
        self.switch, self.cap, self.id = switch, cap, MessageId.new_uuid()
        self.seq, self.credit, self.received, self.ending = 0, {}, b"", None

    def send(self, frame):
        if self.ending is None:
            frame.seq, self.seq = self.seq, self.seq + 1
            self.switch.send_to_master(frame)

    def send_stream(self, name, value, unbounded):
        [arg] = [arg for arg in self.cap["args"] if arg["name"] == name]
        is_list = isinstance(value, list)
        start = Frame.stream_start_unbounded if unbounded else Frame.stream_start
        self.send(start(self.id, name, self.labels.get(name, arg["media_urn"]), is_list))
        self.credit[name] = WINDOW
        parts = value if is_list else [value]
        for index, part in enumerate(parts):
            while self.credit[name] == 0 and self.ending is None:
                self.receive()
            self.credit[name] -= 1
            payload = cbor2.dumps(part.encode())
            self.send(Frame.chunk(self.id, name, 0, payload, index, compute_checksum(payload)))
        self.send(Frame.stream_end_unbounded(self.id, name) if unbounded
                  else Frame.stream_end(self.id, name, len(parts)))

    def receive(self):
        frame = self.switch.read_from_masters()
        if frame.id != self.id:
            return
        if frame.frame_type == FrameType.CREDIT:
            self.credit[frame.stream_id] += frame.credit_count()
        elif frame.frame_type == FrameType.CHUNK:
            assert frame.checksum == compute_checksum(frame.payload)
            self.received += frame.payload
            self.switch.send_to_master(Frame.credit(self.id, frame.stream_id, 1, CreditDirection.RESPONSE))
        elif frame.frame_type == FrameType.END:
            self.ending = {"exit": frame.exit_code(), "progress": frame.final_progress()}
        elif frame.frame_type == FrameType.ERR:
            self.ending = {"code": frame.error_code(), "class": frame.attribution_class().as_str()}

    def make(self, streams, unbounded):
        self.send(Frame.req(self.id, self.cap["urn"], b"", "application/cbor"))
        for name, value in streams.items():
            self.send_stream(name, value, unbounded and name == "input")
        self.send(Frame.end(self.id))
        while self.ending is None:
            self.receive()
        values, rest = [], io.BytesIO(self.received)
        while rest.tell() < len(self.received):
            values.append(cbor2.load(rest).decode())
        return {"values": values, **self.ending}


command = sys.argv[1:]
manifest = CapManifest.from_advertised(subprocess.check_output([*command, "manifest"]))
caps = {cap["aliases"][0]: cap for cap in manifest.to_dict()["cap_groups"][0]["caps"]}
switch = connect(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
answers = [Call(switch, caps[call["cap"]], call.get("labels", {}))
           .make(call["streams"], call.get("unbounded"))
           for call in json.load(sys.stdin)]
print(json.dumps(answers), flush=True)
# Upstream's threads would keep the process alive. The cartridge exits when its input closes.
os._exit(0)
