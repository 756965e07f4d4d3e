import type { LinkChannel } from '../../deploy/link/channel.js';
import { type Handle, WorkerPort } from '../remote/port.js';
import { digestOf } from '../remote/shipping.js';
import { explanation } from '../wiring/describe.js';
import type { WiredGraph } from '../wiring/graph.js';
import type { NodePlacement } from './placement.js';

/** Raised whenever the messages between partitions change. */
const VERSION = 3;

/** Two hosts with the same fingerprint number their nodes and edges alike. */
export function fingerprintOf(graph: WiredGraph, placement: NodePlacement): string {
  const lines = explanation(graph, ({ id }) => placement[id]?.name);
  return digestOf([VERSION, ...lines].join('\n'));
}

/** A note marks the end of each message. The edges' capacities bound the data in transit. */
export function portOver(channel: LinkChannel, handles?: readonly Handle[]): WorkerPort {
  const port = new WorkerPort((bytes) => {
    channel.write(bytes);
    channel.sendNote(0);
  }, handles);
  const pieces: Buffer[] = [];
  channel.onData = (bytes) => pieces.push(bytes);
  channel.onNote = () => port.receive(Buffer.concat(pieces.splice(0)));
  return port;
}
