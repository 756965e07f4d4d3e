import type { CapUrn } from '../caps/cap-urn.js';
import { type Cap, opensFiles, unlessYielding } from '../caps/cap.js';
import type { CommandEvent } from '../events/command-events.js';
import type { Emit } from '../events/events.js';
import { Failure, usage } from '../events/failure.js';
import { isBuiltIn } from '../plan/layout/chains.js';
import type { LoadedMachine } from '../plan/load.js';
import type { Machine, Step } from '../plan/machine.js';
import type { MachinePlan } from '../plan/plan.js';
import type { Definitions } from '../plan/resolve.js';
import { type CapRequest, Catalog } from '../project/catalog.js';
import type { RemoteResolver } from '../project/host.js';
import type { CartridgeProvider } from '../project/provider.js';
import type { Provider } from '../relay/provider.js';
import type { GroupConnection } from './connection.js';
import { definitionsAmong, hasSameDefinition } from './definitions.js';
import { stepsOnFleets } from './fleet/suitability.js';
import type { JoinResult } from './group-connections.js';
import { type Group, titleOf } from './groups.js';
import { stepsOf } from './steps.js';

/** A group and its caps. One with no connection has the driver's caps. */
interface PlacedGroup {
  readonly group: Group;
  readonly catalog: Catalog;
  readonly connection?: GroupConnection;
  readonly absence?: Failure;
}

/** Which host serves which step. */
export class StepPlacement implements RemoteResolver {
  private readonly places: readonly PlacedGroup[];
  private readonly remote: readonly PlacedGroup[];
  private readonly assigned = new Map<Step, { place: PlacedGroup; cap: Cap }[]>();

  /** A group that is not in `joined` is the driver itself. */
  constructor(
    groups: readonly Group[],
    joined: ReadonlyMap<Group, JoinResult>,
    private readonly local: Catalog,
    /** For `check`, which uses the driver's definitions for a group that is unreachable. */
    private readonly isCheck: boolean,
  ) {
    this.places = groups.map((group) => {
      const result = joined.get(group);
      const catalog =
        result && 'connection' in result ? new Catalog(result.connection.cartridges) : local;
      return { group, catalog, ...result };
    });
    this.remote = this.places.filter(({ connection }) => connection);
  }

  definitionsFor(loaded: LoadedMachine, own: Definitions): Definitions {
    const absence = this.places.find((place) => place.absence)?.absence;
    return definitionsAmong(this.remote, own, loaded, absence);
  }

  /** Assigns each step to its groups, or throws if they cannot serve it. */
  async place(machine: Machine, emit: Emit<CommandEvent>): Promise<void> {
    const wanted = this.places.map((place) => ({
      place,
      steps: new Set(stepsOf(place.group, machine.steps)),
    }));
    for (const step of machine.steps.filter((each) => !isBuiltIn(each))) {
      const places = wanted.filter(({ steps }) => steps.has(step)).map(({ place }) => place);
      if (places.length === 0) this.requireLocal(step);
      else this.assign(step, places);
    }
    const consequence = this.isCheck
      ? "this host's caps stand in for its own"
      : 'going on without it';
    for (const { absence, group } of this.places) {
      if (!absence) continue;
      const why = absence.kind === 'PeerLost' ? '' : `${titleOf(group)} was not asked: `;
      emit({ type: 'note', message: `${why}${absence.message}; ${consequence}` });
    }
    await Promise.all(
      this.remote.map(async (place) => place.connection?.expect(this.stepsAt(place))),
    );
  }

  /** The name of the group that the driver is, if it is one. */
  get driver(): string | undefined {
    return this.places.find(({ connection, absence }) => !connection && !absence)?.group.name;
  }

  /** Refuses a plan that asks of a fleet what it cannot do, and tells each how wide its steps run. */
  adopt(plan: MachinePlan): void {
    const fleetOf = (step: Step): Group | undefined =>
      this.groupsOf(step).find(({ kind }) => kind === 'fleet');
    for (const { step, farm } of stepsOnFleets(plan.root, fleetOf)) {
      for (const { place, cap } of this.assigned.get(step) ?? []) {
        place.connection?.setWorkers?.({ ...step, cap }, farm?.workers ?? 1);
      }
    }
  }

  /** Empty for a step that no group names, which runs on the driver. */
  readonly groupsOf = (step: Step): Group[] =>
    this.assigned.get(step)?.map(({ place }) => place.group) ?? [];

  placesOf(step: Step): CartridgeProvider[] | undefined {
    return this.assigned.get(step)?.map(({ place, cap }) => place.catalog.providerOf(cap));
  }

  providerOf(cap: Cap): CartridgeProvider | undefined {
    const cartridges = this.remote.flatMap(({ connection }) => connection?.cartridges ?? []);
    return cartridges.find(({ manifest }) => manifest.caps.includes(cap));
  }

  serves(request: CapRequest): boolean {
    return this.remote.some(({ catalog }) => unlessYielding(catalog.serving(request)));
  }

  async resolve(request: CapUrn, beside?: Provider): Promise<Cap | undefined> {
    for (const { connection, catalog } of this.remote) {
      if (beside && !connection?.cartridges.includes(beside as CartridgeProvider)) continue;
      const cap = await catalog.resolve(request);
      if (cap !== undefined) return cap;
    }
  }

  private assign(step: Step, named: readonly PlacedGroup[]): void {
    const away = named.find(({ connection, absence }) => connection ?? absence);
    if (away && (opensFiles(step.cap) || step.cap.metadata.source === 'read')) {
      const [how, remedy] = opensFiles(step.cap)
        ? ['', '']
        : [' by {source.path}', ', or use {input}, which is a copy'];
      const message = `the step ${step.name} reads files of this host${how}, so it cannot run in ${titleOf(away.group)}`;
      throw usage(message, `leave it to the driver${remedy}`);
    }
    const present = named.filter(({ absence }) => !absence || this.isCheck);
    const absence = named.find((place) => !present.includes(place))?.absence;
    if (absence && (present.length === 0 || step.policy.retry === 0)) {
      const hint = `with retry= on ${step.name}, its other groups would do without it`;
      throw present.length === 0 ? absence : absence.with({ hint });
    }
    this.assigned.set(
      step,
      present.map((place) => ({ place, cap: this.capAt(place, step, present) })),
    );
  }

  private capAt(place: PlacedGroup, step: Step, all: readonly PlacedGroup[]): Cap {
    const cap = capIn(place.catalog, step);
    if (cap !== undefined && hasSameDefinition(cap, step.cap)) return cap;
    if (place.absence) throw place.absence;
    const title = titleOf(place.group);
    if (cap === undefined) {
      const hint =
        "start it with the --dev-bin, --module or --config that has the cap; pin a registry's with `capdag cartridge install NAME`";
      throw refusal(step, 'CartridgeNotFound', `${title} has no cap \`${step.alias}\``, hint);
    }
    const other = [...all, ...this.remote].find(({ catalog }) =>
      hasSameDefinition(capIn(catalog, step), step.cap),
    );
    throw disagreement(step, title, other ? titleOf(other.group) : 'the driver');
  }

  private requireLocal(step: Step): void {
    const provider = this.providerOf(step.cap);
    const owner =
      provider && this.remote.find(({ connection }) => connection?.cartridges.includes(provider));
    if (owner === undefined) return;
    if (capIn(this.local, step)) throw disagreement(step, titleOf(owner.group), 'the driver');
    const message = `${step.name} is in no group, and the driver has no cap \`${step.alias}\``;
    const hint = `the group ${owner.group.name} has it: add "${step.name}" to its nodes`;
    throw refusal(step, 'CartridgeNotFound', message, hint);
  }

  private stepsAt(place: PlacedGroup): Step[] {
    return [...this.assigned].flatMap(([step, hosts]) =>
      hosts.flatMap((host) => (host.place === place ? [{ ...step, cap: host.cap }] : [])),
    );
  }
}

/** Two cartridges may serve one URN under different names, so the name is tried first. */
function capIn(catalog: Catalog, { cap, alias }: Step): Cap | undefined {
  if (catalog.hasAdopted(cap)) return cap;
  return cap.aliases.includes(alias) ? catalog.byAlias(alias) : catalog.byUrn(cap.urn);
}

function disagreement(step: Step, one: string, other: string): Failure {
  const message = `${one} and ${other} define \`${step.alias}\` differently`;
  return refusal(step, 'CapMismatch', message, 'give both the same version of its cartridge');
}

function refusal({ at }: Step, kind: string, message: string, hint: string): Failure {
  return new Failure({ kind, class: 'environment', message, hint, at });
}
