import { ProjectFlag } from './project-flag.js';

/** Whether the user lets the page run a project's code. */
export class Trust extends ProjectFlag {
  constructor(folder: string) {
    super(folder, 'trusted');
  }

  get isGiven(): boolean {
    return this.isSet;
  }
}
