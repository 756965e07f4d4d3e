import { ignore } from '../../async/waiting.js';
import { Trust } from '../../project/trust.js';
import { Scheduler, type SchedulerLog } from '../../schedule/scheduler.js';
import { Authenticator } from './authenticator.js';
import { Analyser } from './analysis/analyser.js';
import { Committer } from './versions/committer.js';

/** What the routes share. A server has one project, whose folder is the current one. */
export class Project {
  readonly access = new Authenticator();
  readonly trust: Trust;
  readonly scheduler: Scheduler;
  readonly analyser: Analyser;
  readonly committer: Committer;
  /** Where people reach the page, as `https://HOST`. It is set once the server listens. */
  origin = '';
  private readonly closers: (() => unknown)[] = [];

  /** `folder` is a real path. */
  constructor(
    readonly folder: string,
    private readonly log: SchedulerLog = { log: ignore, onProblem: ignore },
  ) {
    this.trust = new Trust(folder);
    this.analyser = new Analyser(folder, this.trust);
    this.onClose(() => this.analyser.stop());
    this.committer = new Committer(folder, this.trust);
    this.scheduler = new Scheduler({ ...log, folder, page: () => this.origin });
    this.onClose(() => this.scheduler.close());
  }

  /** They run for as long as the project is trusted. */
  startSchedules(): void {
    let said: string | undefined;
    this.scheduler.start(() => {
      const { isGiven } = this.trust;
      const line = isGiven
        ? 'the schedules are running'
        : 'no schedule runs until the project is trusted, on the page or with `capdag ui --trust`';
      if (line !== said && this.scheduler.file.refresh().schedules.size > 0)
        this.log.log((said = line));
      return isGiven;
    });
  }

  onClose(close: () => unknown): void {
    this.closers.push(close);
  }

  async close(): Promise<void> {
    await Promise.all(this.closers.map((close) => close()));
  }
}
