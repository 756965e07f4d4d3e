import { once } from 'node:events';
import type { Server, Socket } from 'node:net';

import * as v from 'valibot';

import { toFailure } from '../../events/failure.js';
import { deferred, ignore } from '../../async/waiting.js';
import { peerLost } from '../peers.js';
import { type Bye, helloShape, LINK_VERSION, versionShape } from './greeting.js';
import { type Address, keyedServer, rebuffOf } from './keyed-tls.js';
import { fromJson, Kind, Line, toJson } from './line.js';
import { type LinkTerms, PeerLink } from './peer-link.js';

const GREETING_MS = 10_000;
/** How long a connection that has been ended may take to close. */
const CLOSING_MS = 500;
/** Beyond this many connections that have sent no HELLO, the oldest is dropped. */
const MAX_STRANGERS = 256;

interface Listening extends Omit<LinkTerms, 'peer'> {
  /** This end, as messages name it. */
  readonly title: string;
  readonly address: Address;
  readonly key: Buffer;
  /** What messages call a peer that comes from this address. */
  readonly peerOf: (address: string) => string;
  /** Called with each new link, before any data arrives on it. It may `fail` the link. */
  readonly onLink: (link: PeerLink, greeting: unknown, peer: string) => void;
  readonly onWrongKey?: () => void;
}

/** One port, for any number of links. Whoever lacks the key gets no further than the handshake. */
export class LinkListener {
  private readonly server: Server;
  private readonly links = new Map<string, { link: PeerLink; attempt: number }>();
  private readonly sockets = new Set<Socket>();
  private readonly secured = new Set<Socket>();
  private readonly strangers = new Map<string, { socket: Socket; cancelTimer: () => void }>();

  private constructor(private readonly listening: Listening) {
    this.server = keyedServer(listening.key, (socket) => this.hear(socket))
      .on('connection', (socket: Socket) => this.watch(socket))
      .on(
        'tlsClientError',
        (thrown) => rebuffOf(thrown) === 'wrong key' && listening.onWrongKey?.(),
      );
  }

  /** A failed bind is `PeerLost`. */
  static async open(listening: Listening): Promise<LinkListener> {
    const listener = new LinkListener(listening);
    const { host, port } = listening.address;
    try {
      await once(listener.server.listen({ host, port }), 'listening');
    } catch (thrown) {
      const hint = 'the address must be one of this host, and the port free';
      throw peerLost(`${listening.title} cannot listen: ${toFailure(thrown).message}`, hint);
    }
    // Running out of descriptors costs that one connection.
    listener.server.on('error', ignore);
    return listener;
  }

  /** Only its links keep this process alive from now on. */
  unref(): void {
    this.server.unref();
  }

  /** Call it after the links have ended. Waits briefly for replies to BYE to be flushed. */
  async close(): Promise<void> {
    this.server.close();
    const ending = [...this.secured].filter((socket) => socket.writableEnded);
    const late = deferred();
    const cancelTimer = this.listening.clock.after(CLOSING_MS, () => late.resolve());
    const closed = Promise.allSettled(ending.map((socket) => once(socket, 'close')));
    await Promise.race([closed, late.promise]).finally(cancelTimer);
    for (const socket of this.sockets) socket.destroy();
  }

  private watch(socket: Socket): void {
    const name = nameOf(socket);
    const cancelTimer = this.listening.clock.after(GREETING_MS, () => socket.destroy());
    this.sockets.add(socket);
    this.strangers.set(name, { socket, cancelTimer });
    socket.once('close', () => {
      cancelTimer();
      this.sockets.delete(socket);
      if (this.strangers.get(name)?.socket === socket) this.strangers.delete(name);
    });
    const [oldest] = this.strangers;
    if (oldest === undefined || this.strangers.size <= MAX_STRANGERS) return;
    this.strangers.delete(oldest[0]);
    oldest[1].socket.destroy();
  }

  private hear(socket: Socket): void {
    this.secured.add(socket.once('close', () => this.secured.delete(socket)));
    const line = new Line(socket);
    const record = (kind: number, body: Buffer): void => {
      if (kind !== Kind.HELLO) throw new Error('it did not begin with HELLO');
      const refusal = this.greet(line, fromJson(body), socket.remoteAddress ?? '');
      if (refusal) {
        line.send(Kind.BYE, toJson(refusal));
        return line.end();
      }
      this.strangers.get(nameOf(socket))?.cancelTimer();
      this.strangers.delete(nameOf(socket));
    };
    line.events = { record, broken: () => line.cut(), closed: ignore };
  }

  private greet(line: Line, json: unknown, from: string): Bye | undefined {
    const { version } = v.parse(versionShape, json);
    if (version !== LINK_VERSION) {
      const message = `it speaks version ${LINK_VERSION} of the link, and not ${version}`;
      return { reason: { message, hint: 'install the same capdag on every host' } };
    }
    const { id, resumes, attempt, received, greeting } = v.parse(helloShape, json);
    const known = this.links.get(id);
    if (known === undefined && resumes) return { forgotten: true };
    if (known && attempt <= known.attempt) throw new Error('a later connection has come');
    const peer = this.listening.peerOf(from);
    const link = known?.link ?? new PeerLink({ ...this.listening, peer });
    line.send(Kind.WELCOME, toJson({ received: link.received }));
    link.attach(line, received);
    this.links.set(id, { link, attempt });
    if (known) return;
    link.ended.then(() => this.links.delete(id), ignore);
    this.listening.onLink(link, greeting, peer);
  }
}

function nameOf({ remoteAddress, remotePort }: Socket): string {
  return `${remoteAddress} ${remotePort}`;
}
