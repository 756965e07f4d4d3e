import { closeSync, openSync, readSync } from 'node:fs';
import { join, resolve } from 'node:path';

import { toFailure, usage } from '../events/failure.js';
import { statIfExists, realPath } from '../io/paths.js';
import { InputFiles } from '../io/results/input-files.js';
import { machineFolderOf, type RunFlags } from '../command-line/flags.js';

/** Each flag that names a file of records, with how such a file begins. */
const KINDS = [
  { key: 'events', flag: '--events', noun: 'file of events', start: '{"type":"' },
  {
    key: 'junit',
    flag: '--junit',
    noun: 'report',
    start: '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites',
  },
  { key: 'trace', flag: '--trace', noun: 'trace', start: '{"traceEvents":[' },
  { key: 'traceFrames', flag: '--trace-frames', noun: 'trace', start: '{"ms":' },
] as const;

/** Whether a path names a descriptor that the shell has opened, which needs no guarding. */
export function isOwnStream(path: string): boolean {
  return /^\/dev\/(std(out|err)|fd\/\d+)$/.test(path);
}

/**
 * Refuses to write records into one of the files in `read`, or into a file with other contents. A
 * module's imports are not known in advance, and `--events *.txt` must not overwrite a text file.
 */
export function guardRecordFiles(flags: RunFlags, read: Iterable<string>): void {
  const given = KINDS.flatMap((kind) => {
    const path = flags[kind.key];
    return path === undefined ? [] : [{ ...kind, path }];
  });
  if (new Set(given.map(({ path }) => realPath(path))).size < given.length) {
    throw usage('--events, --junit, --trace and --trace-frames each need a file of their own');
  }
  const inputs = new InputFiles([read]);
  for (const { path, flag, noun, start } of given) {
    const existing = statIfExists(path);
    if (isOwnStream(path) || existing?.isFile() === false) continue;
    const hint = `give ${flag} another name`;
    if (existing ? inputs.includes(existing) : isAmong(path, read)) {
      throw usage(`${path} is an input of this run`, hint);
    }
    if (existing?.size && !beginsWith(path, start)) {
      throw usage(`${path} exists, and is no earlier ${noun}`, `${hint}, or remove that file`);
    }
  }
}

/** Every path that a command line may read. `words` are the machine and its inputs. */
export function pathsNamed(words: readonly string[], flags: RunFlags): string[] {
  const { input = [], arg = [], module = [], devBin = [], filesFrom, deploy } = flags;
  const config = flags.config ?? join(machineFolderOf(words[0] ?? ''), 'capdag.toml');
  const values = [...input, ...arg].map((written) => /^[^=]*=@(.+)/s.exec(written)?.[1]);
  return [...words, ...values, ...module, ...devBin, filesFrom, deploy, config].filter(
    (path) => path !== undefined,
  );
}

function isAmong(path: string, others: Iterable<string>): boolean {
  const whole = resolve(path);
  for (const other of others) if (resolve(other) === whole) return true;
  return false;
}

function beginsWith(path: string, start: string): boolean {
  const head = Buffer.alloc(start.length);
  try {
    const descriptor = openSync(path, 'r');
    readSync(descriptor, head);
    closeSync(descriptor);
  } catch (thrown) {
    throw toFailure(thrown, `cannot read ${path}`);
  }
  return head.toString() === start;
}
