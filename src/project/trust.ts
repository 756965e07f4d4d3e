import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { homeIfAny } from '../io/home.js';
import { writeAtomically } from '../io/write-atomically.js';
import { projectStateFolder } from './state-folder.js';

/** Whether the user lets the page run a project's code. It is kept where the project cannot bring it along. */
export class Trust {
  constructor(private readonly folder: string) {}

  get isGiven(): boolean {
    return homeIfAny() !== undefined && existsSync(this.path);
  }

  set(isGiven: boolean): void {
    if (!isGiven) return rmSync(this.path, { force: true });
    mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    writeAtomically(this.path, `${JSON.stringify({ format: 1, folder: this.folder })}\n`);
  }

  private get path(): string {
    return join(projectStateFolder(this.folder), 'trusted.json');
  }
}
