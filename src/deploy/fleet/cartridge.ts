import type { Cap } from '../../caps/cap.js';
import type { Manifest } from '../../caps/manifest.js';
import { Failure } from '../../events/failure.js';
import type { Code, CartridgeProvider } from '../../project/provider.js';
import type { Transport, TransportEvents } from '../../relay/provider.js';
import { type Clock, systemClock } from '../../async/clock.js';
import { ignore } from '../../async/waiting.js';
import type { FleetDriver } from './driver.js';
import { FleetProxy, type Submit } from './proxy.js';

/** Where a cap's jobs are queued, and how many processes each worker runs for them. */
interface CapRoute {
  readonly capIndex: number;
  workers: number;
}

/** A cartridge that a fleet's workers have. */
export class FleetCartridge implements CartridgeProvider {
  readonly kind = 'fleet';
  readonly origin: string;
  /** Its timers never fire: only the worker knows whether a job is silent or merely queued. */
  readonly clock: Clock = { ...systemClock, after: () => ignore };
  /** The caps that steps use, by URN. */
  readonly routes = new Map<string, CapRoute>();

  constructor(
    private readonly driver: FleetDriver,
    readonly manifest: Manifest,
    origin: string,
  ) {
    this.origin = `${origin}, on ${driver.run.broker.title}`;
  }

  get lost(): Failure | undefined {
    return this.driver.lost;
  }

  launch(events: TransportEvents): Promise<Transport> {
    const { run, options } = this.driver;
    const submit: Submit = async (request, input, network) =>
      this.driver.submit(request, input, { ...this.routeOf(request.cap), network });
    const proxy = new FleetProxy(this.manifest, events, options.folder, submit);
    run.scope.onCancel(() => proxy.shutDown(this.lost));
    return Promise.resolve(proxy);
  }

  async codeOf({ urn }: Cap, args: Readonly<Record<string, string>>): Promise<Code> {
    return this.driver.codeOf(this.routeOf(urn.toString()).capIndex, args);
  }

  private routeOf(urn: string): CapRoute {
    const route = this.routes.get(urn);
    if (route !== undefined) return route;
    const message = `${this.driver.run.broker.title} serves only the caps of its steps, not ${urn}`;
    const hint = 'a peer call needs the cap on the host that makes it';
    throw new Failure({ kind: 'CartridgeNotFound', code: 'NO_HANDLER', message, hint });
  }
}
