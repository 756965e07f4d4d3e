import { randomUUID } from 'node:crypto';

import * as v from 'valibot';

import { Failure } from '../../events/failure.js';
import { cancellation, Scope } from '../../async/scope.js';
import { deferred, ignore } from '../../async/waiting.js';
import { peerFailed, peerLost, secretRefused } from '../peers.js';
import { LINK_VERSION, welcomeShape } from './greeting.js';
import { type Address, connectKeyed, rebuffOf } from './keyed-tls.js';
import { fromJson, Kind, Line, toJson } from './line.js';
import { type LinkTerms, PeerLink } from './peer-link.js';

const ATTEMPT_MS = 5000;
const [FIRST_BACKOFF_MS, MAX_BACKOFF_MS] = [20, 500];
const OVER = cancellation('ABORTED', 'internal', 'the link has ended');

interface Dialling extends LinkTerms {
  readonly address: Address;
  readonly key: Buffer;
  /** How long to wait for the peer. With 0 it is tried once. */
  readonly connectMs: number;
  /** JSON that the listener gets with the link. */
  readonly greeting?: unknown;
}

/** Makes a link, and keeps it up until it ends. `scope` bounds only the wait for it. */
export async function dialLink(dialling: Dialling, scope: Scope): Promise<PeerLink> {
  const dialler = new Dialler(dialling);
  await dialler.connect(scope);
  return dialler.link;
}

class Dialler {
  readonly link: PeerLink;
  private readonly id = randomUUID();
  private resumes = false;
  private attempts = 0;
  private lastProblem = 'no answer';

  constructor(private readonly dialling: Dialling) {
    const life = new Scope();
    this.link = new PeerLink(dialling, () => void this.persist(life).catch(ignore));
    this.link.ended.then(() => life.cancel(OVER), ignore);
  }

  async connect(parent: Scope): Promise<void> {
    const { clock, connectMs, peer } = this.dialling;
    const scope = new Scope(parent);
    const giveUp = (): void => {
      const within = connectMs > 0 ? ` within ${connectMs / 1000} s` : '';
      const hint = 'see that it is being served there, and that this host can reach its port';
      scope.cancel(peerLost(`${peer} did not answer${within} (${this.lastProblem})`, hint));
    };
    const cancelTimer = connectMs > 0 ? clock.after(connectMs, giveUp) : ignore;
    try {
      await this.persist(scope, connectMs > 0 ? ignore : giveUp);
    } finally {
      cancelTimer();
      scope.close();
    }
    if (this.link.ending?.failure) throw this.link.ending.failure;
  }

  private async persist(scope: Scope, onMiss = ignore): Promise<void> {
    const { clock } = this.dialling;
    for (let ceiling = FIRST_BACKOFF_MS; !(await this.attempt(scope)); ceiling *= 2) {
      onMiss();
      await scope.sleep(clock, (Math.min(ceiling, MAX_BACKOFF_MS) * (1 + clock.random())) / 2);
    }
  }

  /** Connects once. Resolves with whether the peer answered. */
  private attempt(scope: Scope): Promise<boolean> {
    const { address, key, clock, greeting, peer } = this.dialling;
    const { id, resumes, link } = this;
    const answered = deferred<boolean>();
    const [attempt, received] = [this.attempts++, link.received];
    const hello = { version: LINK_VERSION, id, resumes, attempt, received, greeting };
    const socket = connectKeyed(address, key, () => line.send(Kind.HELLO, toJson(hello)));
    const line = new Line(socket);
    const cleanups = [clock.after(ATTEMPT_MS, () => socket.destroy())];
    const settle = (outcome: boolean | Failure): void => {
      for (const cleanup of cleanups) cleanup();
      if (outcome !== true) line.cut();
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
    line.events = {
      record: (kind, body) => {
        if (kind === Kind.BYE) link.hearBye(body);
        else link.attach(line, v.parse(welcomeShape, fromJson(body)).received);
        this.resumes = true;
        settle(true);
        if (kind === Kind.BYE) line.cut();
      },
      broken: (message) => settle(resumes ? false : peerFailed(peer, { message })),
      closed: () => settle(false),
    };
    return answered.promise;
  }
}

function refusalOf(thrown: NodeJS.ErrnoException, peer: string): Failure | undefined {
  const rebuff = rebuffOf(thrown);
  if (rebuff === 'unreachable') return undefined;
  const refusal = secretRefused(peer).with({ cause: thrown });
  if (rebuff === 'wrong key') return refusal;
  const hint = 'see whether another program has that port';
  return refusal.with({ message: `${peer} did not prove the secret`, hint });
}
