import type { Cap } from '../../caps/cap.js';
import type { Manifest } from '../../caps/manifest.js';
import { Failure } from '../../events/failure.js';
import type { Code, CartridgeProvider } from '../../project/provider.js';
import type { Transport, TransportEvents } from '../../relay/provider.js';
import { type Clock, systemClock } from '../../async/clock.js';
import { ignore } from '../../async/waiting.js';
import type { Driver } from './driver.js';
import { StandIn, type Submit } from './stand-in.js';

/** A cartridge that a fleet's workers have. */
export class FleetCartridge implements CartridgeProvider {
  readonly kind = 'fleet';
  readonly origin: string;
  /** Its timers never fire: only the worker knows whether a job is silent or merely queued. */
  readonly clock: Clock = { ...systemClock, after: () => ignore };
  /** The caps that steps use, by URN. */
  readonly lanes = new Map<string, { readonly lane: number; workers: number }>();

  constructor(
    private readonly driver: Driver,
    readonly manifest: Manifest,
    origin: string,
  ) {
    this.origin = `${origin}, on ${driver.run.broker.title}`;
  }

  get lost(): Failure | undefined {
    return this.driver.lost;
  }

  launch(events: TransportEvents): Promise<Transport> {
    const { run, joining } = this.driver;
    const submit: Submit = async (request, input, network) =>
      this.driver.submit(request, input, { ...this.laneOf(request.cap), network });
    const standIn = new StandIn(this.manifest, events, joining.folder, submit);
    run.scope.onCancel(() => standIn.depart(this.lost));
    return Promise.resolve(standIn);
  }

  async codeOf({ urn }: Cap, args: Readonly<Record<string, string>>): Promise<Code> {
    return this.driver.codeOf(this.laneOf(urn.toString()).lane, args);
  }

  private laneOf(urn: string): { lane: number; workers: number } {
    const lane = this.lanes.get(urn);
    if (lane !== undefined) return lane;
    const message = `${this.driver.run.broker.title} serves only the caps of its steps, not ${urn}`;
    const hint = 'a peer call needs the cap on the host that makes it';
    throw new Failure({ kind: 'CartridgeNotFound', code: 'NO_HANDLER', message, hint });
  }
}
