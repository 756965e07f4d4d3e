import type { Cap } from '../caps/cap.js';
import { toFailure } from '../events/failure.js';
import { mayBeKilled, type Step } from '../plan/machine.js';
import type { Farm } from '../plan/plan.js';
import { Admission, Pool } from '../async/admission.js';
import { LinkedList } from '../async/linked-list.js';
import type { Scope } from '../async/scope.js';
import { ignore } from '../async/waiting.js';
import type { Connection, LinkSettings } from './connection.js';
import { WorkerPool } from './worker-pool.js';
import { CartridgeInstance, type InstanceEvents } from './cartridge-instance.js';
import { PeerRouter } from './peers.js';
import type { Provider, Resolver } from './provider.js';
import type { Lease } from './lease.js';
import {
  type WorkerChoice,
  LeaseAllocator,
  type LeaseRequest,
  type RoutedRequest,
} from './lease-allocator.js';

/** The replica that serves one chain at a time, so that a crash there has only one possible cause. */
const ISOLATED = 'isolated';

/** A farm's workers are numbered from 1, and 0 serves the steps that have none. */
type ReplicaId = number | typeof ISOLATED | `extra ${number}` | `${number} of step ${number}`;

/** Routes each request to a process, and admits it to that process's pools. */
export class Switch {
  readonly leases = new LinkedList<Lease>();
  private readonly replicas = new Map<Provider, Map<ReplicaId, CartridgeInstance>>();
  private readonly instances: CartridgeInstance[] = [];
  private readonly workerPools = new WeakMap<Step | Cap, WorkerPool>();
  private readonly isolation = new Pool('isolated process', 1);
  private readonly admission = new Admission();
  private readonly peers: PeerRouter;
  /** Admissions that wait for a cartridge to start. Later ones must not overtake them. */
  private starting = 0;
  private closing: number | undefined;

  constructor(
    private readonly resolver: Resolver,
    readonly settings: LinkSettings,
  ) {
    this.peers = new PeerRouter(this, resolver, settings.clock);
  }

  /** Farms share replicas: the second worker of each is the same process. */
  workerPoolOf(step: Step, farm?: Farm): WorkerPool {
    let workerPool = this.workerPools.get(step);
    if (workerPool === undefined) {
      workerPool = new WorkerPool(
        this.instancesOf(step, farm, mayBeKilled(step)),
        farm?.emit === 'key',
      );
      this.workerPools.set(step, workerPool);
    }
    return workerPool;
  }

  /** Adds a process to a step with no farm, once it has started. A failure to start is ignored. */
  scaleUp(workerPool: WorkerPool): void {
    const { instance } = workerPool.workers[0]!;
    const extra = this.instance(instance.provider, `extra ${workerPool.workers.length}`, instance);
    extra.connect().then(() => workerPool.addReplica(extra), ignore);
  }

  /** One for each host that serves the step. */
  providersOf(step: Step): readonly Provider[] {
    return this.resolver.placesOf?.(step) ?? [this.resolver.providerOf(step.cap)];
  }

  poolsOf(cap: Cap): readonly Pool[] {
    return this.instance(this.resolver.providerOf(cap), 0).poolsOf(cap);
  }

  /**
   * Names of the bounded pools that a step uses. Two steps share a name if and only if they compete
   * for slots.
   */
  boundedPools(step: Step): string[] {
    return this.instancesOf(step).flatMap((instance) =>
      instance
        .poolsOf(step.cap)
        .flatMap((pool) => (pool.capacity ? [`${instance.id} ${pool.name}`] : [])),
    );
  }

  /** As `admit`, if that would not have to wait. */
  admitNow(wanted: readonly RoutedRequest[], kind: object): Lease[] | undefined {
    if (!this.isReadyFor(wanted)) return undefined;
    const allocator = new LeaseAllocator(wanted);
    if (!this.admission.tryEnter(kind, allocator.claim)) return undefined;
    return allocator.choices.map((choice) => this.lease(choice, choice.worker.instance.serving!));
  }

  /**
   * Starts the cartridges that are not running, and takes the slots of all these requests at once.
   * Calls with the same `kind` must ask for the same, and are admitted in order.
   */
  async admit(
    asked: readonly LeaseRequest[],
    kind: object,
    scope: Scope,
    mode?: 'urgent' | 'alone',
  ): Promise<Lease[]> {
    const alone = mode === 'alone';
    const wanted = asked.map((each) => this.routed(each, alone));
    if (!this.isReadyFor(wanted)) {
      this.starting++;
      const starts = Promise.all(
        wanted.map((each) => withStepName(each, each.workerPool.ready(each.pin))),
      );
      await scope.race(starts).finally(() => this.starting--);
    }
    const allocator = new LeaseAllocator(wanted, alone ? this.isolation : undefined);
    const queue = alone ? this.isolation : kind;
    const held = await this.admission.enter(queue, allocator.claim, scope, mode === 'urgent');
    const { choices } = allocator;
    try {
      const instances = choices.map(({ worker }) => worker.instance);
      const connections = instances.every(({ running }) => running)
        ? instances.map(({ serving }) => serving)
        : await scope.race(
            Promise.all(instances.map((each, at) => withStepName(asked[at], each.connect()))),
          );
      scope.throwIfCancelled();
      return choices.map((choice, at) => this.lease(choice, connections[at] as Connection));
    } catch (thrown) {
      this.admission.leave(held);
      throw thrown;
    }
  }

  /** To be called when a pool has grown. */
  review(): void {
    this.admission.review();
  }

  /** Ends every cartridge: by closing its input, and by force after the grace. */
  async close(graceMs: number): Promise<void> {
    this.closing = graceMs;
    await Promise.all(this.instances.map((instance) => instance.close(graceMs)));
  }

  /** A cartridge tells its real capacities only in its HELLO. */
  private isReadyFor(wanted: readonly RoutedRequest[]): boolean {
    return this.starting === 0 && wanted.every(({ workerPool }) => workerPool.running);
  }

  private routed(request: LeaseRequest, alone: boolean): RoutedRequest {
    const { cap } = request;
    if (request.workerPool && !alone) return request as RoutedRequest;
    let workerPool = request.workerPool ?? this.workerPools.get(cap);
    if (workerPool === undefined) {
      this.workerPools.set(
        cap,
        (workerPool = new WorkerPool([this.instance(this.resolver.providerOf(cap), 0)])),
      );
    }
    if (!alone) return { ...request, workerPool };
    const instances = workerPool.workers.map(({ instance }) => instance);
    const reachable = instances.filter(({ provider }) => !provider.lost);
    const { provider } = reachable.find(({ running }) => running) ?? reachable[0] ?? instances[0]!;
    return {
      ...request,
      workerPool: new WorkerPool([this.instance(provider, ISOLATED)]),
      pin: undefined,
    };
  }

  private lease({ request: { cap, name }, pools }: WorkerChoice, connection: Connection): Lease {
    const release = (): void => {
      if (!this.leases.remove(node)) return;
      this.admission.leave(pools);
      this.peers.review();
    };
    const lease: Lease = {
      cap,
      name,
      pools,
      connection,
      calls: [],
      invocation: undefined,
      release,
    };
    const node = this.leases.add(lease);
    return lease;
  }

  private instancesOf(step: Step, farm?: Farm, areItsOwn = false): CartridgeInstance[] {
    const providers = this.providersOf(step);
    const workers = farm?.workers ?? 1;
    // Replica 0 serves the steps that are not farmed, which a worker's death must not end.
    const first = workers > 1 ? 1 : 0;
    return Array.from({ length: workers }).flatMap((_, worker) =>
      providers.map((provider) => {
        const shared = this.instance(provider, first + worker);
        return areItsOwn
          ? this.instance(provider, `${first + worker} of step ${step.index}`, shared)
          : shared;
      }),
    );
  }

  private instance(
    provider: Provider,
    replica: ReplicaId,
    primary?: CartridgeInstance,
  ): CartridgeInstance {
    const replicas = this.replicas.get(provider) ?? new Map<ReplicaId, CartridgeInstance>();
    let instance = replicas.get(replica);
    if (instance === undefined) {
      const events: InstanceEvents = {
        capacityChanged: () => this.review(),
        peerCall: (request, from) => this.peers.accept(request, from),
      };
      instance = new CartridgeInstance(
        this.instances.length,
        provider,
        this.settings,
        events,
        primary,
      );
      this.replicas.set(provider, replicas.set(replica, instance));
      this.instances.push(instance);
      if (this.closing !== undefined) instance.close(this.closing).catch(ignore);
    }
    return instance;
  }
}

function withStepName<T>(request: LeaseRequest | undefined, work: Promise<T>): Promise<T> {
  return work.catch((thrown) => Promise.reject(toFailure(thrown).with({ step: request?.name })));
}
