import { dirname, resolve } from 'node:path';

import { quoted } from '../../events/escape.js';
import type { Command } from '../../process/group.js';
import type { Group } from '../groups.js';

/** What a launched group is to be started with. */
export interface LaunchOptions {
  readonly deploy: string;
  /** Where the driver has looked for a `capdag.toml`. */
  readonly machineFolder: string;
  /** Flags that name a file, such as `--module`, each with its path as it was typed. */
  readonly files: readonly (readonly [flag: string, path: string])[];
  readonly switches: readonly string[];
  /** The group then runs its share of this module, and what it prints is a result. */
  readonly flow?: { readonly module: string; readonly words: readonly string[] };
}

/** No terminal is there to ask for a password, and a host that has gone must not be waited for. */
const SSH_OPTIONS = ['-T', '-o', 'BatchMode=yes', '-o', 'ServerAliveInterval=15'];

/** Copied at load, since `process.argv` is later replaced with a flow module's arguments. */
const SELF = process.argv.slice(0, 2);

/** The command that serves a group. Its key and its deploy file follow on stdin. */
export function commandOf(group: Group, { deploy, files, switches, flow }: LaunchOptions): Command {
  const { name, ssh, workdir } = group;
  const serveWith = (pathOf: (typed: string) => string): string[] => [
    ...[flow ? 'run' : 'serve', '--attached', '--deploy', pathOf(deploy), '--group', name],
    ...files.flatMap(([flag, path]) => [flag, pathOf(path)]),
    ...switches,
    ...(flow ? ['--', pathOf(flow.module), ...flow.words] : []),
  ];
  if (ssh === undefined) {
    const [program = '', ...args] = [...SELF, ...serveWith((typed) => resolve(typed))];
    return { program, args, ...(workdir && { cwd: resolve(dirname(deploy), workdir) }) };
  }
  // A login starts in the home folder, so a path from there needs no `~`.
  const enter =
    workdir === undefined
      ? `cd ${quoted(process.cwd())} 2>/dev/null`
      : `cd -- ${quoted(workdir.replace(/^~(?=\/|$)/, '.'))} || exit`;
  const choose = `if command -v capdag >/dev/null; then set -- capdag; else set -- ${shellLine(SELF)}; fi`;
  const script = `${enter}; ${choose}; exec "$@" ${shellLine(serveWith((typed) => typed))}`;
  return { program: 'ssh', args: [...SSH_OPTIONS, '--', ssh, script] };
}

/** The command as a line for a shell. */
export function describeCommand({ program, args, cwd }: Command): string {
  return (cwd === undefined ? '' : `cd ${quoted(cwd)} && `) + shellLine([program, ...args]);
}

function shellLine(words: readonly string[]): string {
  return words.map(quoted).join(' ');
}
