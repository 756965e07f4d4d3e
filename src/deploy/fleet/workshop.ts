import { systemClock } from '../../async/clock.js';
import type { Cap } from '../../caps/cap.js';
import type { Emit } from '../../events/events.js';
import { CodeDigests } from '../../execute/resume/fingerprints.js';
import type { Step } from '../../plan/machine.js';
import { EXIT_GRACE_MS, type Host } from '../../project/host.js';
import type { CartridgeProvider } from '../../project/provider.js';
import { Switch } from '../../relay/switch.js';
import type { SpoolFolder } from '../../values/spool-folder.js';
import { DEFAULT_PROTOCOL } from '../../wire/protocol-options.js';
import { codeTextOf } from '../digest.js';
import { expectSteps } from '../offers.js';
import { peerFailure } from '../peers.js';
import type { Reporter } from './reporter.js';
import type { Run } from './run.js';
import { Station } from './station.js';
import {
  definitionOf,
  type Job,
  type LaneTerms,
  type Maker,
  type Question,
  type Terms,
} from './talk.js';

interface Served {
  readonly provider: CartridgeProvider;
  readonly cap: Cap;
}

/** A worker's cartridges for one run, behind a switch of its own. Peer calls stay within it. */
export class Workshop {
  readonly folder: SpoolFolder;
  private readonly codes: Promise<string>[] = [];
  private readonly served: readonly Served[];
  private readonly stations: Station[] = [];
  private readonly digests: CodeDigests;
  private relay: Switch | undefined;

  /** Throws if this host could not serve the run as its driver has planned it. */
  constructor(
    private readonly host: Host,
    { lanes }: Terms,
    private readonly run: Run,
    private readonly reporter: Reporter,
    private readonly offline: boolean,
  ) {
    this.folder = host.folder;
    this.digests = new CodeDigests(run.scope);
    this.served = lanes.map((lane) => lookUp(lane, host));
    expectSteps(
      this.served.flatMap((served, at) =>
        lanes[at]!.bindings.map((bindings) => ({ ...served, bindings })),
      ),
    );
  }

  /** A cap that has had no job yet has room for one. */
  hasRoom(lane: number): boolean {
    return this.stations[lane]?.hasRoom ?? true;
  }

  /** All jobs for one cap have the same `network` and `workers`, so the first job decides. */
  stationFor(lane: number, { network, workers }: Job): Station {
    const known = this.stations[lane];
    if (known !== undefined) return known;
    const { catalog, folder } = this.host;
    const onEvent: Emit = (event) => {
      if (event.type === 'stderr') this.reporter.stderr(event.cartridge, event.line);
    };
    const settings = { clock: systemClock, folder, protocol: DEFAULT_PROTOCOL, onEvent };
    this.relay ??= new Switch(catalog, {
      ...settings,
      network: this.offline ? 'offline' : network,
    });
    const { cap, provider } = this.served[lane] as Served;
    // With a plain catalog as its resolver, the switch reads only the step's cap.
    const workerPool = this.relay.workerPoolOf({ cap } as Step, {
      workers,
      emit: 'on_demand',
      collect: 'ordered',
    });
    return (this.stations[lane] = new Station(this.relay, workerPool, cap, provider.manifest));
  }

  async codeOf({ lane, args }: Omit<Question, 'nonce'>): Promise<string> {
    const { provider, cap } = this.served[lane] as Served;
    return codeTextOf(provider, cap, args, this.digests);
  }

  /**
   * Call it before a job, and the returned function afterwards, to learn which code ran the job.
   */
  async vouchFor(lane: number): Promise<() => Promise<Maker>> {
    const code = await (this.codes[lane] ??= this.codeOf({ lane, args: {} }));
    const worker = this.run.peerId;
    return async () => ({ worker, code: (await this.digests.hold()) ? code : undefined });
  }

  async close(): Promise<void> {
    await this.relay?.close(EXIT_GRACE_MS);
  }
}

function lookUp({ cartridge, alias, definition }: LaneTerms, { providers, catalog }: Host): Served {
  const fits = providers.flatMap((provider) =>
    provider.manifest.caps
      .filter((cap) => definitionOf(cap) === definition)
      .map((cap) => ({ provider, cap })),
  );
  const found = fits.find(({ provider }) => provider.manifest.name === cartridge);
  if (found !== undefined) return found;
  const message = catalog.byAlias(alias)
    ? `it defines \`${alias}\` differently`
    : `it has no cap \`${alias}\``;
  throw peerFailure(message, `give every worker the same cartridge ${cartridge}`);
}
