import { existsSync } from 'node:fs';
import { dirname } from 'node:path';

import { usage } from '../events/failure.js';
import { didYouMean } from '../events/suggest.js';
import type { LoadedMachine } from '../plan/load.js';
import type { Machine, Step } from '../plan/machine.js';
import type { Farm } from '../plan/plan.js';
import { parseToml, tomlTextOf } from '../project/toml-file.js';
import type { TomlTable } from '../project/toml-table.js';
import { DEPLOY_KEYS, OPTION_KEYS } from './deploy-keys.js';
import { readFarms } from './farms.js';
import { type Group, readGroups } from './groups.js';
import { conceal, Secret } from './secret.js';
import { stepsOf, wiredSteps } from './steps.js';

/** Where and how wide steps run. It never changes the machine. */
export class DeployFile {
  readonly groups: readonly Group[];
  readonly secret: Secret;
  /** How long to wait for a peer's first connection. */
  readonly connectMs: number;
  /** How long to wait for a peer to reconnect. */
  readonly reconnectMs: number;
  private readonly table: TomlTable;

  /** Read it once, and before any child is started: it takes the secret out of the environment. */
  constructor(
    readonly path: string,
    readonly text = textAt(path),
  ) {
    this.table = parseToml(path, text, conceal);
    const { options, groups } = this.table.read(DEPLOY_KEYS);
    const { connect_timeout = 60, reconnect_timeout = 30 } = options.read(OPTION_KEYS);
    this.secret = new Secret(options);
    this.connectMs = connect_timeout * 1000;
    this.reconnectMs = reconnect_timeout * 1000;
    this.groups = readGroups(groups, dirname(path));
  }

  farms(machine: Machine): ReadonlyMap<Step, Partial<Farm>> {
    return readFarms(this.table.table('steps'), machine.steps);
  }

  /** Makes the checks that need no caps, so that mistakes show before any group is waited for. */
  checkAgainst(loaded: LoadedMachine): void {
    const steps = wiredSteps(loaded);
    readFarms(this.table.table('steps'), steps);
    for (const group of this.groups) stepsOf(group, steps);
  }

  /** For a run that has no use for `[steps]`. */
  refuseSteps(problem: string, hint: string): void {
    if (this.table.table('steps').keys.length > 0) this.table.refuse('steps', problem, hint);
  }

  /** The group that `--group` names. */
  group(name: string): Group {
    const found = this.groups.find((group) => group.name === name);
    if (found !== undefined) return found;
    const names = this.groups.map((group) => group.name);
    const otherwise =
      names.length > 0 ? `it has ${names.join(', ')}` : `add [groups.${name}] to it`;
    throw usage(`${this.path} has no group ${name}`, didYouMean(name, names, otherwise));
  }
}

function textAt(path: string): string {
  if (!existsSync(path)) throw usage(`there is no deploy file ${path}`);
  return tomlTextOf(path);
}
