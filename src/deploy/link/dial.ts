import { randomUUID } from 'node:crypto';

import * as v from 'valibot';

import { Failure } from '../../events/failure.js';
import { cancellation, Scope } from '../../async/scope.js';
import { deferred, ignore } from '../../async/waiting.js';
import { peerFailed, peerLost, secretRefused } from '../peers.js';
import { LINK_VERSION, welcomeShape } from './handshake.js';
import { type HostPort, connectKeyed, handshakeProblemOf } from './keyed-tls.js';
import { fromJson, RecordKind, FramedSocket, jsonBytes } from './framed-socket.js';
import { type LinkOptions, PeerLink } from './peer-link.js';

const ATTEMPT_MS = 5000;
const [FIRST_BACKOFF_MS, MAX_BACKOFF_MS] = [20, 500];
const OVER = cancellation('ABORTED', 'internal', 'the link has ended');

interface DialOptions extends LinkOptions {
  readonly address: HostPort;
  readonly key: Buffer;
  /** How long to wait for the peer. With 0 it is tried once. */
  readonly connectMs: number;
  /** JSON that the listener gets with the link. */
  readonly greeting?: unknown;
}

/** Makes a link, and keeps it up until it ends. `scope` bounds only the wait for it. */
export async function dialLink(options: DialOptions, scope: Scope): Promise<PeerLink> {
  const dialler = new Dialler(options);
  await dialler.connect(scope);
  return dialler.link;
}

class Dialler {
  readonly link: PeerLink;
  private readonly id = randomUUID();
  private resumes = false;
  private attempts = 0;
  private lastProblem = 'no answer';

  constructor(private readonly options: DialOptions) {
    const lifetime = new Scope();
    this.link = new PeerLink(options, () => void this.retry(lifetime).catch(ignore));
    this.link.ended.then(() => lifetime.cancel(OVER), ignore);
  }

  async connect(parent: Scope): Promise<void> {
    const { clock, connectMs, peer } = this.options;
    const scope = new Scope(parent);
    const giveUp = (): void => {
      const within = connectMs > 0 ? ` within ${connectMs / 1000} s` : '';
      const hint = 'see that it is being served there, and that this host can reach its port';
      scope.cancel(peerLost(`${peer} did not answer${within} (${this.lastProblem})`, hint));
    };
    const cancelTimer = connectMs > 0 ? clock.after(connectMs, giveUp) : ignore;
    try {
      await this.retry(scope, connectMs > 0 ? ignore : giveUp);
    } finally {
      cancelTimer();
      scope.close();
    }
    if (this.link.ending?.failure) throw this.link.ending.failure;
  }

  private async retry(scope: Scope, onMiss = ignore): Promise<void> {
    const { clock } = this.options;
    for (let ceiling = FIRST_BACKOFF_MS; !(await this.attempt(scope)); ceiling *= 2) {
      onMiss();
      await scope.sleep(clock, (Math.min(ceiling, MAX_BACKOFF_MS) * (1 + clock.random())) / 2);
    }
  }

  /** Connects once. Resolves with whether the peer answered. */
  private attempt(scope: Scope): Promise<boolean> {
    const { address, key, clock, greeting, peer } = this.options;
    const { id, resumes, link } = this;
    const answered = deferred<boolean>();
    const [attempt, received] = [this.attempts++, link.received];
    const hello = { version: LINK_VERSION, id, resumes, attempt, received, greeting };
    const socket = connectKeyed(address, key, () =>
      framed.send(RecordKind.HELLO, jsonBytes(hello)),
    );
    const framed = new FramedSocket(socket);
    const cleanups = [clock.after(ATTEMPT_MS, () => socket.destroy())];
    const settle = (outcome: boolean | Failure): void => {
      for (const cleanup of cleanups) cleanup();
      if (outcome !== true) framed.destroy();
      if (outcome instanceof Failure) answered.reject(outcome);
      else answered.resolve(outcome);
    };
    const onError = (thrown: NodeJS.ErrnoException): void => {
      this.lastProblem = thrown.code ?? thrown.message;
      // A peer that proved the key before may be restarting, while another program has its port.
      settle(resumes ? false : (refusalOf(thrown, peer) ?? false));
    };
    socket.once('error', onError);
    cleanups.push(() => socket.off('error', onError), scope.onCancel(settle));
    framed.events = {
      record: (kind, body) => {
        if (kind === RecordKind.BYE) link.receiveBye(body);
        else link.attach(framed, v.parse(welcomeShape, fromJson(body)).received);
        this.resumes = true;
        settle(true);
        if (kind === RecordKind.BYE) framed.destroy();
      },
      broken: (message) => settle(resumes ? false : peerFailed(peer, { message })),
      closed: () => settle(false),
    };
    return answered.promise;
  }
}

function refusalOf(thrown: NodeJS.ErrnoException, peer: string): Failure | undefined {
  const problem = handshakeProblemOf(thrown);
  if (problem === 'unreachable') return undefined;
  const refusal = secretRefused(peer).with({ cause: thrown });
  if (problem === 'wrong key') return refusal;
  const hint = 'see whether another program has that port';
  return refusal.with({ message: `${peer} did not prove the secret`, hint });
}
