import { Trust } from '../../project/trust.js';
import { Access } from './access.js';
import { Analyser } from './analyser.js';

/** What the routes share. A server has one project, whose folder is the current one. */
export class Project {
  readonly access = new Access();
  readonly trust: Trust;
  readonly analyser: Analyser;
  /** Where people reach the page, as `https://HOST`. It is set once the server listens. */
  origin = '';
  private readonly closers: (() => unknown)[] = [];

  /** `folder` is a real path. */
  constructor(readonly folder: string) {
    this.trust = new Trust(folder);
    this.analyser = new Analyser(this.trust);
    this.onClose(() => this.analyser.manifests.clear());
  }

  onClose(close: () => unknown): void {
    this.closers.push(close);
  }

  async close(): Promise<void> {
    await Promise.all(this.closers.map((close) => close()));
  }
}
