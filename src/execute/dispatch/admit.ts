import { toFailure } from '../../events/failure.js';
import type { FusedGroup } from '../../plan/execution.js';
import type { Lease } from '../../relay/lease.js';
import type { LeaseRequest, RoutedRequest } from '../../relay/lease-allocator.js';
import { Switch } from '../../relay/switch.js';
import type { ChainCall } from '../runtime.js';
import { StepMeter } from '../step-meter.js';
import type { RequestFailure } from './request.js';
import { ChainState } from './chain-state.js';

/** The worker that a request must go to, or a process that serves nothing else meanwhile. */
export type Destination = number | 'alone' | undefined;

interface AdmissionRequest {
  readonly groups: readonly FusedGroup[];
  readonly destination: Destination;
  readonly rows: number;
  readonly isBatch: boolean;
}

/** A lease for each group, all at once. It rejects only if the call is cancelled. */
export function admit(
  call: ChainCall,
  state: ChainState,
  relay: Switch,
  request: AdmissionRequest,
): Lease[] | Promise<Lease[] | RequestFailure> {
  const { groups, destination, isBatch } = request;
  const pin = destination === 'alone' ? undefined : destination;
  const wanted = groups.map(({ from, to }): RoutedRequest => {
    const { cap, name, gate } = leaseFor(call.meters[from]!);
    const fused = call.meters.slice(from + 1, to).map(leaseFor);
    return {
      cap,
      name,
      gate,
      fused,
      workerPool: state.workerPools[from]!,
      batch: isBatch,
      hasRate: state.limiter !== undefined,
      pin: from === 0 ? pin : undefined,
    };
  });
  // Requests in one queue ask for the same pools, and are admitted in order.
  const queue =
    (pin === undefined ? undefined : state.workerPools[0]!.workers[pin]) ??
    (isBatch ? groups[0]! : call.chain);
  const isHeld = (): boolean => call.meters[0]!.heldUntilMs > relay.settings.clock.now();
  const isPlain =
    destination === undefined && !call.scope.reason && !(call.meters[0]!.heldUntilMs && isHeld());
  return (isPlain ? relay.admitNow(wanted, queue) : undefined) ?? wait();

  async function wait(): Promise<Lease[] | RequestFailure> {
    const { clock } = relay.settings;
    const { from } = groups[0]!;
    const meters = call.meters.slice(from, groups.at(-1)!.to);
    for (const meter of meters) meter.queue(request.rows);
    try {
      for (;;) {
        const leases = await relay.admit(
          wanted,
          queue,
          call.scope,
          destination === 'alone' ? destination : undefined,
        );
        const lost =
          pin === undefined ? undefined : state.emitter?.lostState(pin, leases[0]!.connection);
        // Asked after admission, since a hold may have begun while the request was queued.
        if (!lost && !isHeld()) return leases;
        for (const lease of leases) lease.release();
        if (lost) throw lost;
        await call.scope.sleep(clock, Math.ceil(call.meters[0]!.heldUntilMs - clock.now()));
      }
    } catch (thrown) {
      call.scope.throwIfCancelled();
      const failure = toFailure(thrown);
      return {
        failure,
        position:
          from +
          Math.max(
            0,
            meters.findIndex(({ step }) => step.name === failure.step),
          ),
      };
    } finally {
      for (const meter of meters) meter.queue(-request.rows);
    }
  }
}

function leaseFor({ step: { cap, name }, gate }: StepMeter): LeaseRequest {
  return { cap, name, gate };
}
