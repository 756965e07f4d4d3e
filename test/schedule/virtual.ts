import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestContext } from 'node:test';

import type { Sending } from '../../src/schedule/notify/channels.js';
import type { RunEnding, Runs } from '../../src/schedule/runs.js';
import { Scheduler } from '../../src/schedule/scheduler.js';

export const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
export const COMPLETED: RunEnding = { outcome: 'completed', exit: 0 };
export const FAILED: RunEnding = { outcome: 'failed', exit: 1 };

/** A project with a real capdag.toml and real state, whose time, runs and receivers a test controls. */
export class VirtualProject {
  now: number;
  /** The `{date} {time}` of each run that was started. */
  readonly started: string[] = [];
  readonly lines: string[] = [];
  readonly problems: string[] = [];
  readonly sent: Sending[] = [];
  /** How every run ends. Undefined keeps them going. */
  ending: RunEnding | undefined = COMPLETED;
  /** The run has no process, but is not yet known to be lost. */
  isKilled = false;
  onSend = async (_: Sending): Promise<void> => {};
  /** Called before and after a run starts. */
  onStart = (_isStarted: boolean): void => {};
  schedulers: Scheduler[] = [];
  readonly folder: string;
  private readonly ids = new Set<string>();

  constructor(t: TestContext, start: string, settings: string) {
    const root = realpathSync(mkdtempSync(join(tmpdir(), 'capdag-test-')));
    t.after(() => rmSync(root, { recursive: true }));
    process.env.CAPDAG_HOME = join(root, 'home');
    mkdirSync((this.folder = join(root, 'project')));
    this.now = Date.parse(start);
    this.configure(settings);
    this.restart();
  }

  configure(settings: string) {
    const zone = settings.includes('timezone') ? '' : 'timezone = "UTC"';
    this.write(
      `[schedules.job]\nmachine = "[a -> upper -> b]"\nargs = ["{date} {time}"]\n${zone}\n${settings}\n`,
    );
  }

  write(toml: string) {
    writeFileSync(join(this.folder, 'capdag.toml'), toml);
  }

  /** Replaces the schedulers with new ones, as after a kill. */
  restart(count = 1) {
    const runs: Runs = {
      start: ({ id, words }) => {
        this.onStart(false);
        if (!this.ids.has(id)) this.started.push(words[2]!);
        this.ids.add(id);
        this.onStart(true);
      },
      endingOf: (id) => (this.ids.has(id) ? this.ending : { outcome: 'lost', isUnknown: true }),
      isGoing: () => this.ending === undefined && !this.isKilled,
      signal: () => {},
    };
    this.schedulers = Array.from(
      { length: count },
      () =>
        new Scheduler({
          folder: this.folder,
          runs,
          time: () => this.now,
          log: (line) => this.lines.push(line),
          onProblem: ({ message }) => this.problems.push(message),
          send: (sending) => (this.sent.push(sending), this.onSend(sending)),
        }),
    );
    this.tick();
  }

  tick() {
    for (const each of this.schedulers) each.tick();
  }

  pass(ms: number, step = 30 * SECOND) {
    for (const end = this.now + ms; this.now < end; this.tick())
      this.now = Math.min(end, this.now + step);
  }

  /** As a suspend does, or setting the clock. */
  jump(ms: number) {
    this.now += ms;
    this.tick();
  }

  get times() {
    return this.started.map((each) => each.slice(11).replace(/(?<=^\d\d:\d\d):00/, ''));
  }

  logged(text: string) {
    return this.lines.filter((line) => line.includes(text));
  }
}
