import { hash } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';

import { Failure, toFailure, usage } from '../events/failure.js';
import { statIfExists } from '../io/paths.js';
import { type Config, configAt } from '../project/config-file.js';
import { SCHEDULE_NAME } from '../project/schedule-keys.js';
import { setInToml, type TomlValue } from '../project/toml-edit.js';
import { schedulesOf } from './schedule.js';

/** Stands for a schedule's values as someone saw them. Undefined if there is no such schedule. */
export function versionOf(config: Config, name: string): string | undefined {
  const values = config.schedules().value(name);
  if (values === undefined) return undefined;
  const json = JSON.stringify(values, (_, each: unknown) =>
    typeof each === 'bigint' ? `${each}` : each,
  );
  return hash('sha256', json);
}

export interface ScheduleEdit {
  readonly name: string;
  /** Of the schedule that the edit was made from. A new one has none. */
  readonly version?: string | undefined;
  /** Without it, the value is that of the whole table. */
  readonly key?: string;
  /** Undefined removes. */
  readonly value: TomlValue | undefined;
}

/**
 * Changes one schedule in the file, and keeps whatever else has changed there. It writes nothing if
 * that schedule has changed too, or would have a mistake.
 */
export function editSchedule(path: string, { name, version, key, value }: ScheduleEdit): void {
  const [pattern, problem, hint] = SCHEDULE_NAME;
  if (!pattern.test(name)) throw usage(`"${name}" ${problem}`, hint);
  const isNewFile = statIfExists(path) === undefined;
  try {
    if (isNewFile) writeFileSync(path, '', { flag: 'wx' });
  } catch (thrown) {
    throw toFailure(thrown, `cannot write ${path}`);
  }
  const approve = (old: string, edited: string): void => {
    const read = (text: string): Config => configAt(path, text.replaceAll('\r\n', '\n'));
    if (versionOf(read(old), name) !== version) throw conflict(name, version);
    const result = schedulesOf(read(edited)).get(name);
    if (result instanceof Failure) throw result;
  };
  try {
    setInToml(path, ['schedules', name, ...(key ? [key] : [])], value, approve);
  } catch (thrown) {
    if (isNewFile && statIfExists(path)?.size === 0) rmSync(path);
    throw thrown;
  }
}

function conflict(name: string, version: string | undefined): Failure {
  const [message, hint] =
    version === undefined
      ? [`there is a schedule ${name} already`, 'give this one another name']
      : [
          `${name} has been changed in capdag.toml meanwhile`,
          'look at it again; nothing was saved',
        ];
  return new Failure({ kind: 'Conflict', message, hint });
}
