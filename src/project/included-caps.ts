import { dirname } from 'node:path';

import type { Cap } from '../caps/cap.js';
import { Failure } from '../events/failure.js';
import { realPath } from '../io/paths.js';
import type { LoadedMachine } from '../plan/load.js';
import { type Config, readConfig, secretsOf, withIncluded } from './config.js';
import type { CartridgeProvider } from './provider.js';

/** For each included machine: the capdag.toml beside it, then those of the machines that include it. */
type BroughtConfigs = ReadonlyMap<LoadedMachine, readonly Config[]>;

/** The file beside `root` itself is the project's, or `--config` has put another in its place. */
export async function configsBroughtBy(root: LoadedMachine): Promise<BroughtConfigs> {
  const brought = new Map<LoadedMachine, readonly Config[]>();
  const folderOf = ({ source }: LoadedMachine): string => dirname(source.name);
  const byFolder = new Map<string, Config | undefined>();
  async function visit(machine: LoadedMachine, outer: readonly Config[]): Promise<void> {
    for (const inner of machine.includes.values()) {
      if (brought.has(inner)) continue;
      const folder = realPath(folderOf(inner));
      if (!byFolder.has(folder) && folder !== realPath(folderOf(root)))
        byFolder.set(folder, await readConfig(undefined, folderOf(inner)));
      const own = byFolder.get(folder);
      brought.set(inner, own ? [own, ...outer] : outer);
      await visit(inner, brought.get(inner)!);
    }
  }
  await visit(root, []);
  return brought;
}

/** Settles what a name means when several capdag.toml files are in use. */
export class IncludedCaps {
  /** The project's file and those that it includes, in order of precedence. */
  readonly own: readonly Config[];
  /** Those that only included machines bring. */
  readonly brought: readonly Config[];
  /** Those of `--dev-bin` and `--module`, which come first for every machine. */
  given: readonly CartridgeProvider[] = [];
  /** By the `id` of their file. */
  readonly providers = new Map<string, readonly CartridgeProvider[]>();

  constructor(
    project: Config | undefined,
    private readonly byMachine: BroughtConfigs = new Map(),
  ) {
    this.own = project ? withIncluded(project) : [];
    const isOwn = ({ id }: Config): boolean => this.own.some((each) => each.id === id);
    this.brought = withIncluded(...[...byMachine.values()].flat()).filter((each) => !isOwn(each));
  }

  get secrets(): string[] {
    return secretsOf([...this.own, ...this.brought]);
  }

  /**
   * The cap that a file gives this machine under this name. `usual` is what the name means to the
   * host as a whole. Throws if two files define it, and neither includes the other.
   */
  capFor(machine: LoadedMachine, alias: string, usual: Cap | undefined): Cap | undefined {
    if (this.own.length < 2 && this.brought.length === 0) return undefined;
    if (capAmong(this.given, alias)) return undefined;
    const capOf = ({ id }: Config): Cap | undefined =>
      capAmong(this.providers.get(id) ?? [], alias);
    const nearest = (this.byMachine.get(machine) ?? []).map((config) => withIncluded(config));
    // Other machines' files come after the bundled caps.
    const last = this.brought.some((each) => usual && capOf(each) === usual) ? this.brought : [];
    for (const files of [...nearest, this.own, last]) {
      const [first, ...others] = files.filter(capOf);
      if (first === undefined) continue;
      const overridden = new Set(withIncluded(first).map(({ id }) => id));
      const rival = others.find((each) => !overridden.has(each.id) && capOf(each) !== capOf(first));
      if (rival === undefined) return capOf(first);
      const message = `\`${alias}\` is defined both by ${first.path} and by ${rival.path}`;
      const hint = "rename one of them, or define it in the project's own capdag.toml";
      throw new Failure({ kind: 'InvalidConfig', message, hint });
    }
  }
}

function capAmong(providers: readonly CartridgeProvider[], alias: string): Cap | undefined {
  return providers
    .flatMap(({ manifest }) => manifest.caps)
    .find(({ aliases }) => aliases.includes(alias));
}
