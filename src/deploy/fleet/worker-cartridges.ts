import { systemClock } from '../../async/clock.js';
import type { Emit } from '../../events/events.js';
import { CodeDigests } from '../../execute/resume/fingerprints.js';
import type { Step } from '../../plan/machine.js';
import { EXIT_GRACE_MS, type Host } from '../../project/host.js';
import { Switch } from '../../relay/switch.js';
import type { SpoolFolder } from '../../values/spool-folder.js';
import { DEFAULT_PROTOCOL } from '../../wire/protocol-options.js';
import { codeTextOf } from '../digest.js';
import { expectSteps, type OfferedCap } from '../offers.js';
import { peerFailure } from '../peers.js';
import { JobRunner } from './job-runner.js';
import {
  type CodeQuery,
  definitionDigestOf,
  type Job,
  type RequiredCap,
  type JobOrigin,
  type RunConfig,
} from './protocol.js';
import type { Reporter } from './reporter.js';
import type { FleetRun } from './run.js';

/** A worker's cartridges for one run, behind a switch of its own. Peer calls stay within it. */
export class WorkerCartridges {
  readonly folder: SpoolFolder;
  private readonly codes: Promise<string>[] = [];
  private readonly served: readonly OfferedCap[];
  private readonly runners: JobRunner[] = [];
  private readonly digests: CodeDigests;
  private relay: Switch | undefined;

  /** Throws if this host could not serve the run as its driver has planned it. */
  constructor(
    private readonly host: Host,
    { caps }: RunConfig,
    private readonly run: FleetRun,
    private readonly reporter: Reporter,
    private readonly offline: boolean,
  ) {
    this.folder = host.folder;
    this.digests = new CodeDigests(run.scope);
    this.served = caps.map((required) => lookUp(required, host));
    expectSteps(
      this.served.flatMap((served, at) =>
        caps[at]!.bindings.map((bindings) => ({ ...served, bindings })),
      ),
    );
  }

  /** A cap that has had no job yet has room for one. */
  hasRoom(capIndex: number): boolean {
    return this.runners[capIndex]?.hasRoom ?? true;
  }

  /** All jobs for one cap have the same `network` and `workers`, so the first job decides. */
  runnerFor(capIndex: number, { network, workers, meta }: Job): JobRunner {
    const known = this.runners[capIndex];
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
    const { cap, provider } = this.served[capIndex] as OfferedCap;
    // With a plain catalog as its resolver, the switch reads only these parts of a step.
    const step = { cap, index: capIndex, policy: { timeout: meta?.timeoutMs } } as Step;
    const workerPool = this.relay.workerPoolOf(step, {
      workers,
      emit: 'on_demand',
      collect: 'ordered',
    });
    return (this.runners[capIndex] = new JobRunner(this.relay, workerPool, cap, provider.manifest));
  }

  async codeOf({ capIndex, args }: Omit<CodeQuery, 'nonce'>): Promise<string> {
    const { provider, cap } = this.served[capIndex] as OfferedCap;
    return codeTextOf(provider, cap, args, this.digests);
  }

  /** Call it before a job, and the function that it returns afterwards, to learn what code ran. */
  async trackOrigin(capIndex: number): Promise<() => Promise<JobOrigin>> {
    const code = await (this.codes[capIndex] ??= this.codeOf({ capIndex, args: {} }));
    const worker = this.run.peerId;
    return async () => ({ worker, code: (await this.digests.hold()) ? code : undefined });
  }

  async close(): Promise<void> {
    await this.relay?.close(EXIT_GRACE_MS);
  }
}

function lookUp(
  { cartridge, alias, definition }: RequiredCap,
  { providers, catalog }: Host,
): OfferedCap {
  const fits = providers.flatMap((provider) =>
    provider.manifest.caps
      .filter((cap) => definitionDigestOf(cap) === definition)
      .map((cap) => ({ provider, cap })),
  );
  const found = fits.find(({ provider }) => provider.manifest.name === cartridge);
  if (found !== undefined) return found;
  const message = catalog.byAlias(alias)
    ? `it defines \`${alias}\` differently`
    : `it has no cap \`${alias}\``;
  throw peerFailure(message, `give every worker the same cartridge ${cartridge}`);
}
