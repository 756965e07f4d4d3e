import { Pool } from '../async/admission.js';
import type { Clock } from '../async/clock.js';
import { LinkedList } from '../async/linked-list.js';
import { cancellation, Scope } from '../async/scope.js';
import { ignore } from '../async/waiting.js';
import { CapUrn } from '../caps/cap-urn.js';
import { type Cap, DEFAULT_LIMIT_MS } from '../caps/cap.js';
import { Failure, toFailure } from '../events/failure.js';
import type { IncomingRequest } from '../wire/incoming.js';
import { activityTimeout } from './activity.js';
import type { Connection } from './connection.js';
import { Invocation, type InvocationObserver } from './invocation.js';
import type { LeaseRequest } from './lease-allocator.js';
import { aliasOf, type Lease, type PeerCall } from './lease.js';
import { bridge } from './peer-bridge.js';
import type { Resolver } from './provider.js';
import { findDeadlock, mayGetSlot } from './deadlock.js';

const CALLER_GONE = cancellation('ABORTED_COLLATERAL', 'internal', 'its caller has ended');
const MAX_OPEN_CALLS = 10_000;
const MAX_DEPTH = 256;

/** What peer calls need of the `Switch`. */
interface PeerSwitch {
  readonly leases: LinkedList<Lease>;
  poolsOf(cap: Cap): readonly Pool[];
  admit(asked: LeaseRequest[], kind: object, scope: Scope, mode: 'urgent'): Promise<Lease[]>;
}

/** Serves the requests that cartridges make of one another. */
export class PeerRouter {
  private readonly waiting = new Set<PeerCall>();
  private reviewing = false;

  constructor(
    private readonly relay: PeerSwitch,
    private readonly resolver: Resolver,
    private readonly clock: Clock,
  ) {}

  accept(request: IncomingRequest, from: Connection): void {
    const callers = this.callersOf(request, from);
    let open = callers.length;
    if (open === 0) request.scope.cancel(CALLER_GONE);
    let arePaused = false;
    const pauseCallers = (on: boolean): void => {
      if (on === arePaused || (on && request.scope.reason !== undefined)) return;
      arePaused = on;
      for (const { invocation } of callers) invocation?.notePeer(on ? 1 : -1);
    };
    pauseCallers(true);
    request.scope.onCancel(() => pauseCallers(false));
    for (const { invocation } of callers) {
      const forget = invocation?.lifetime.onCancel(() => {
        if (--open === 0) request.scope.cancel(invocation.failure ?? CALLER_GONE);
      });
      request.scope.onCancel(() => forget?.());
    }
    this.serve(request, from, callers, pauseCallers).then(
      () => request.answer(),
      (thrown) => request.answer(toFailure(thrown)),
    );
  }

  /** Looks for a deadlock, once pending events have been handled. Call it when waits change. */
  review(): void {
    if (this.waiting.size === 0 || this.reviewing) return;
    this.reviewing = true;
    this.clock.soon(() => {
      this.reviewing = false;
      if (this.waiting.size === 0) return;
      const deadlock = findDeadlock(this.relay.leases.members());
      deadlock?.victim.invocation?.abort(deadlock.failure);
    });
  }

  /** Some runtimes do not name the caller; it is then any request open on that process. */
  private callersOf({ meta }: IncomingRequest, from: Connection): Lease[] {
    const open = this.relay.leases
      .members()
      .filter((lease) => lease.invocation?.connection === from);
    const rid = meta?.parent_rid;
    if (!(rid instanceof Uint8Array)) return open;
    const id = Buffer.from(rid).toString('latin1');
    return open.filter(({ invocation }) => invocation?.request.id === id);
  }

  /** `pauseCallers` stops the callers' timeouts, which must run while the callee waits for them. */
  private async serve(
    request: IncomingRequest,
    from: Connection,
    callers: readonly Lease[],
    pauseCallers: (on: boolean) => void,
  ): Promise<void> {
    const asked = CapUrn.parse(request.cap);
    const cap = await request.scope.race(this.resolver.resolve(asked, from.provider));
    if (cap === undefined) throw refusal('NO_HANDLER', `nothing serves ${request.cap}`);
    if (this.relay.leases.size > MAX_OPEN_CALLS) {
      throw refusal('ABORTED', `more than ${MAX_OPEN_CALLS} requests are open; is it a recursion?`);
    }
    const caller = callers.length === 1 ? callers[0] : undefined;
    const depth = (caller?.depth ?? 0) + 1;
    if (depth > MAX_DEPTH) {
      throw refusal('ABORTED', `peer calls are nested over ${MAX_DEPTH} deep; is it a recursion?`);
    }
    const call: PeerCall = { cap, pools: this.relay.poolsOf(cap), caller };
    caller?.calls.push(call);
    try {
      const lease = await this.admit(call, request, callers[0]?.invocation?.limitMs);
      lease.depth = depth;
      let queued = false;
      const observer: InvocationObserver = {
        log(entry) {
          queued = entry.level === 'queued';
          request.log(entry);
        },
        turn: (busy) => pauseCallers(busy || queued),
        moved: ignore,
        fail: ignore,
      };
      await bridge(asked, request, new Invocation(lease, observer, this.clock, false));
    } finally {
      caller?.calls.splice(caller.calls.indexOf(call), 1);
      call.lease?.release();
      this.review();
    }
  }

  /** Even with no proved deadlock, it fails at the caller's timeout if no slot holder is working. */
  private async admit(
    call: PeerCall,
    { scope }: IncomingRequest,
    limitMs = DEFAULT_LIMIT_MS,
  ): Promise<Lease> {
    const name = aliasOf(call.cap);
    let cancelTimer = ignore;
    const watch = (): void => {
      cancelTimer = this.clock.after(limitMs, () => {
        if (mayGetSlot(call, this.relay.leases.members())) return watch();
        const failure = activityTimeout(`its call of ${name} found no slot in ${limitMs / 1000} s`);
        call.caller?.invocation?.abort(failure);
        scope.fail(failure);
      });
    };
    watch();
    this.waiting.add(call);
    this.review();
    try {
      const [lease] = await this.relay.admit([{ cap: call.cap, name }], call.cap, scope, 'urgent');
      return (call.lease = lease as Lease);
    } finally {
      cancelTimer();
      this.waiting.delete(call);
    }
  }
}

function refusal(code: string, message: string): Failure {
  return new Failure({ kind: 'CartridgeNotFound', class: 'environment', code, message });
}
