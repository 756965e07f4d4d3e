import { existsSync } from 'node:fs';

import { usage } from '../events/failure.js';
import type { Machine, Step } from '../plan/machine.js';
import type { Farm } from '../plan/plan.js';
import { readToml } from '../project/toml-file.js';
import type { TomlTable } from '../project/toml-table.js';
import { readFarms } from './farms.js';

/** Where and how wide steps run. It never changes the machine or its results. */
export class DeployFile {
  private readonly table: TomlTable;

  constructor(path: string) {
    if (!existsSync(path)) throw usage(`there is no deploy file ${path}`);
    this.table = readToml(path).only(['steps']);
  }

  farms(machine: Machine): ReadonlyMap<Step, Partial<Farm>> {
    return readFarms(this.table.table('steps'), machine);
  }
}
