import type { LinkChannel } from '../../deploy/link/channel.js';
import { type Handle, Port } from '../remote/port.js';
import { digestOf } from '../remote/shipping.js';
import { explanation } from '../wiring/describe.js';
import type { WiredGraph } from '../wiring/graph.js';
import type { Placement } from './placement.js';

/** Raised whenever the messages between sites change. */
const VERSION = 2;

/** Two hosts that agree on it number their nodes and edges alike. */
export function fingerprintOf(graph: WiredGraph, placement: Placement): string {
  const lines = explanation(graph, ({ id }) => placement[id]?.name);
  return digestOf([VERSION, ...lines].join('\n'));
}

/** A message is its bytes, and then a note. The edges' capacities bound what is on its way. */
export function portOver(channel: LinkChannel, handles?: readonly Handle[]): Port {
  const port = new Port((bytes) => {
    channel.write(bytes);
    channel.sendNote(0);
  }, handles);
  const pieces: Buffer[] = [];
  channel.onData = (bytes) => pieces.push(bytes);
  channel.onNote = () => port.receive(Buffer.concat(pieces.splice(0)));
  return port;
}
