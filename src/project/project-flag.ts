import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { homeIfAny } from '../io/home.js';
import { writeAtomically } from '../io/write-atomically.js';
import { projectStateFolder } from './state-folder.js';

/** A choice that the user makes for a project. It is kept where the project cannot bring it along. */
export class ProjectFlag {
  constructor(
    private readonly folder: string,
    private readonly name: string,
  ) {}

  get isSet(): boolean {
    return homeIfAny() !== undefined && existsSync(this.path);
  }

  set(isSet: boolean): void {
    if (!isSet) return rmSync(this.path, { force: true });
    mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    writeAtomically(this.path, `${JSON.stringify({ format: 1, folder: this.folder })}\n`);
  }

  private get path(): string {
    return join(projectStateFolder(this.folder), `${this.name}.json`);
  }
}
