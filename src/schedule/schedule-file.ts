import { join, relative } from 'node:path';

import { Failure, toFailure, usage } from '../events/failure.js';
import { declareSecrets } from '../events/secrets.js';
import { didYouMean } from '../events/suggest.js';
import { statIfExists } from '../io/paths.js';
import { type Config, hasSchedules, secretsOf, withIncluded } from '../project/config.js';
import { configAt } from '../project/config-file.js';
import { tomlTextOf } from '../project/toml-file.js';
import { hideChannelSecrets } from './notify/channels.js';
import { lacksMachine, missingInputs, type Schedule, schedulesOf } from './schedule.js';

/** The schedules of a project's capdag.toml, which may be edited, broken or removed at any time. */
export class ScheduleFile {
  readonly path: string;
  /** Undefined while the file is missing or cannot be read. */
  config: Config | undefined;
  /** Those in force. One that has a mistake stays as it last was without one. */
  schedules: ReadonlyMap<string, Schedule> = new Map();
  /** By the schedule's name. */
  mistakes: ReadonlyMap<string, Failure> = new Map();
  /** A mistake that keeps the whole file from being read. */
  failure: Failure | undefined;
  private texts: readonly (readonly [path: string, text: string])[] = [];

  constructor(private readonly folder: string) {
    this.path = relative('.', join(folder, 'capdag.toml'));
    this.refresh();
  }

  get problems(): Failure[] {
    return this.failure ? [this.failure] : [...this.mistakes.values()];
  }

  /** What is worth knowing, and is no mistake. */
  get notes(): string[] {
    const missing = [...this.schedules.values()].flatMap(({ name, inputs, paused }) =>
      missingInputs(paused ? [] : inputs, this.folder).map(
        (path) => `${name} has the input "${path}", which does not exist now`,
      ),
    );
    // Several projects may include one file, and each would repeat its turns.
    const leftOut = withIncluded(...(this.config?.included ?? []))
      .filter(hasSchedules)
      .map(({ path }) => `the schedules of ${path} are not included: they run from its own folder`);
    return [...missing, ...leftOut];
  }

  /** Whether it is certain that the file no longer has this schedule. */
  lacks(name: string): boolean {
    return !this.failure && !this.schedules.has(name) && !this.mistakes.has(name);
  }

  /** The schedule as the file has it now. Throws if it is missing or has a mistake. */
  named(name: string): Schedule {
    const [schedule, problem] = [this.schedules.get(name), this.failure ?? this.mistakes.get(name)];
    if (problem) throw problem;
    if (schedule) return schedule;
    const names = [...this.schedules.keys()];
    const hint = didYouMean(name, names, '`capdag schedule list` shows those of this folder');
    throw usage(`there is no schedule ${name} in ${this.path}`, hint);
  }

  refresh(): this {
    try {
      // A mistake may come or go outside the file, as when a machine is renamed.
      const isSound =
        this.config &&
        this.problems.length === 0 &&
        ![...this.schedules.values()].some((each) => lacksMachine(each, this.folder));
      if (!isSound || this.texts.some(([path, text]) => textIfAny(path) !== text)) this.read();
      this.failure = undefined;
    } catch (thrown) {
      [this.config, this.failure] = [undefined, toFailure(thrown)];
    }
    return this;
  }

  private read(): void {
    const text = textIfAny(this.path);
    const config = text === undefined ? undefined : configAt(this.path, text);
    const files = config ? withIncluded(config) : [];
    declareSecrets(secretsOf(files));
    const [schedules, mistakes] = [new Map<string, Schedule>(), new Map<string, Failure>()];
    for (const [name, read] of config ? schedulesOf(config) : []) {
      if (read instanceof Failure) mistakes.set(name, read);
      else hideChannelSecrets(read.notify);
      const inForce = read instanceof Failure ? this.schedules.get(name) : read;
      if (inForce) schedules.set(name, inForce);
    }
    this.texts = files.map((file) => [file.path, file === config ? text! : tomlTextOf(file.path)]);
    [this.config, this.schedules, this.mistakes] = [config, schedules, mistakes];
  }
}

function textIfAny(path: string): string | undefined {
  return statIfExists(path) && tomlTextOf(path);
}
