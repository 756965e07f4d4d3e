import { once } from 'node:events';
import type { Server, Socket } from 'node:net';

import * as v from 'valibot';

import { toFailure } from '../../events/failure.js';
import { deferred, ignore } from '../../async/waiting.js';
import { peerLost } from '../peers.js';
import { type Bye, helloShape, LINK_VERSION, versionShape } from './handshake.js';
import { type HostPort, keyedServer, handshakeProblemOf } from './keyed-tls.js';
import { fromJson, RecordKind, FramedSocket, jsonBytes } from './framed-socket.js';
import { type LinkOptions, PeerLink } from './peer-link.js';

const HELLO_MS = 10_000;
/** How long a connection that has been ended may take to close. */
const CLOSING_MS = 500;
/** Beyond this many connections that have sent no HELLO, the oldest is dropped. */
const MAX_PENDING = 256;

interface ListenOptions extends Omit<LinkOptions, 'peer'> {
  /** This end, as messages name it. */
  readonly title: string;
  readonly address: HostPort;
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
  private readonly pending = new Map<string, { socket: Socket; cancelTimer: () => void }>();

  private constructor(private readonly options: ListenOptions) {
    this.server = keyedServer(options.key, (socket) => this.accept(socket))
      .on('connection', (socket: Socket) => this.watch(socket))
      .on(
        'tlsClientError',
        (thrown) => handshakeProblemOf(thrown) === 'wrong key' && options.onWrongKey?.(),
      );
  }

  /** A failed bind is `PeerLost`. */
  static async open(options: ListenOptions): Promise<LinkListener> {
    const listener = new LinkListener(options);
    const { host, port } = options.address;
    try {
      await once(listener.server.listen({ host, port }), 'listening');
    } catch (thrown) {
      const hint = 'the address must be one of this host, and the port free';
      throw peerLost(`${options.title} cannot listen: ${toFailure(thrown).message}`, hint);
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
    const cancelTimer = this.options.clock.after(CLOSING_MS, () => late.resolve());
    const closed = Promise.allSettled(ending.map((socket) => once(socket, 'close')));
    await Promise.race([closed, late.promise]).finally(cancelTimer);
    for (const socket of this.sockets) socket.destroy();
  }

  private watch(socket: Socket): void {
    const name = nameOf(socket);
    const cancelTimer = this.options.clock.after(HELLO_MS, () => socket.destroy());
    this.sockets.add(socket);
    this.pending.set(name, { socket, cancelTimer });
    socket.once('close', () => {
      cancelTimer();
      this.sockets.delete(socket);
      if (this.pending.get(name)?.socket === socket) this.pending.delete(name);
    });
    const [oldest] = this.pending;
    if (oldest === undefined || this.pending.size <= MAX_PENDING) return;
    this.pending.delete(oldest[0]);
    oldest[1].socket.destroy();
  }

  private accept(socket: Socket): void {
    this.secured.add(socket.once('close', () => this.secured.delete(socket)));
    const framed = new FramedSocket(socket);
    const record = (kind: number, body: Buffer): void => {
      if (kind !== RecordKind.HELLO) throw new Error('it did not begin with HELLO');
      const refusal = this.answerHello(framed, fromJson(body), socket.remoteAddress ?? '');
      if (refusal) {
        framed.send(RecordKind.BYE, jsonBytes(refusal));
        return framed.end();
      }
      this.pending.get(nameOf(socket))?.cancelTimer();
      this.pending.delete(nameOf(socket));
    };
    framed.events = { record, broken: () => framed.destroy(), closed: ignore };
  }

  private answerHello(framed: FramedSocket, json: unknown, from: string): Bye | undefined {
    const { version } = v.parse(versionShape, json);
    if (version !== LINK_VERSION) {
      const message = `it speaks version ${LINK_VERSION} of the link, and not ${version}`;
      return { reason: { message, hint: 'install the same capdag on every host' } };
    }
    const { id, resumes, attempt, received, greeting } = v.parse(helloShape, json);
    const known = this.links.get(id);
    if (known === undefined && resumes) return { forgotten: true };
    if (known && attempt <= known.attempt) throw new Error('a later connection has come');
    const peer = this.options.peerOf(from);
    const link = known?.link ?? new PeerLink({ ...this.options, peer });
    framed.send(RecordKind.WELCOME, jsonBytes({ received: link.received }));
    link.attach(framed, received);
    this.links.set(id, { link, attempt });
    if (known) return;
    link.ended.then(() => this.links.delete(id), ignore);
    this.options.onLink(link, greeting, peer);
  }
}

function nameOf({ remoteAddress, remotePort }: Socket): string {
  return `${remoteAddress} ${remotePort}`;
}
