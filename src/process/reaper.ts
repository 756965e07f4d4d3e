import type { ChildProcess } from 'node:child_process';
import { fstatSync } from 'node:fs';
import type { Socket } from 'node:net';

import type { FolderGuard } from '../values/spool-folder.js';
import { ignore } from '../async/waiting.js';

/*
 * Each line on the pipe is `set ID KIND VALUE` or `unset ID`. The pipe closes when this process
 * ends, however it ends. Values are never evaluated. Paths are only ever expanded inside quotes, and
 * are octal-escaped so that any name fits on a line.
 *
 * `kill_holders` takes the inodes of a child's stdin, stdout and stderr. It kills the group of each
 * process that has one of them in the same place, if that group leads a session, as a child's does.
 * It looks three times, since a process may fork and exit while /proc is being read.
 */
const SCRIPT = `
trap '' INT TERM HUP QUIT
kill_holders() {
  for pass in 1 2 3; do
    for link in $(find /proc/[0-9]*/fd/[012] -name 0 -lname "pipe:[[]$1]" -print \\
      -o -name 1 -lname "pipe:[[]$2]" -print -o -name 2 -lname "pipe:[[]$3]" -print); do
      stat=$(cat "\${link%/fd/*}/stat")
      echo "\${stat##*) }" | {
        read -r state parent group session rest
        [ "$group" -gt 1 ] && [ "$group" = "$session" ] && kill -s KILL -- "-$group"
      }
    done
  done
}
while read -r verb id kind value; do
  if [ "$verb" = set ]; then eval "reap_$id=\\"\\$kind \\$value\\""; else unset "reap_$id"; fi
done
ids=$(set | sed -n 's/^reap_\\([0-9]*\\)=.*/\\1/p')
for wanted in group pipes path; do
  for id in $ids; do
    eval "entry=\\$reap_$id"
    value=\${entry#* }
    case "$wanted \${entry%% *}" in
      "group group") kill -s KILL -- "-$value" ;;
      "pipes pipes") kill_holders $value ;;
      "path path") path=$(printf '%bx' "$value"); rm -rf -- "\${path%x}" ;;
    esac
  done
done`;

export const REAPER_NAME = 'capdag-reaper';

/** A small shell that outlives this process just long enough to clear up after a SIGKILL. */
export class Reaper implements FolderGuard {
  private shell: ChildProcess | undefined;
  private closed: ChildProcess | undefined;
  private count = 0;

  killIfKilled(group: number): () => void {
    return this.register(`group ${group}`);
  }

  /**
   * Guards a child that has no id yet, by the pipes that will be its stdin, stdout and stderr.
   * Settles once the note has left this process, which takes time only if the shell is far behind.
   */
  async killHoldersIfKilled(ends: readonly number[]): Promise<() => void> {
    const unguard = this.register(`pipes ${ends.map((end) => fstatSync(end).ino).join(' ')}`);
    const pipe = this.start().stdin;
    if (pipe?.writableLength) await new Promise((sent) => pipe.write('', sent));
    return unguard;
  }

  removeIfKilled(path: string | Buffer): () => void {
    const escaped = [...Buffer.from(path)].map((byte) => `\\0${byte.toString(8).padStart(3, '0')}`);
    return this.register(`path ${escaped.join('')}`);
  }

  /** Starts the shell ahead of a child, so that no child is ever unguarded for long. */
  start(): ChildProcess {
    if (this.shell !== undefined) return this.shell;
    // Loaded only now, since most cartridges start no children.
    const { spawn } = process.getBuiltinModule('node:child_process');
    const shell = spawn('/bin/sh', ['-c', SCRIPT, REAPER_NAME], {
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
      cwd: '/',
      env: { PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}` },
    });
    shell.on('error', ignore).unref();
    (shell.stdin as Socket | undefined)?.on('error', ignore).unref();
    return (this.shell = shell);
  }

  /** Kills the groups and removes the paths that are still registered. */
  close(): void {
    this.shell?.stdin?.end();
    this.closed = this.shell ?? this.closed;
    this.shell = undefined;
  }

  /** After `close`, waits until the shell has done its work and gone. */
  async ended(): Promise<void> {
    const shell = this.closed;
    if (shell?.pid === undefined || shell.exitCode !== null || shell.signalCode !== null) return;
    shell.ref();
    await new Promise((resolve) => shell.once('exit', resolve));
  }

  private register(entry: string): () => void {
    const [id, pipe] = [this.count++, this.start().stdin];
    pipe?.write(`set ${id} ${entry}\n`);
    return () => {
      if (pipe?.writable) pipe.write(`unset ${id}\n`);
    };
  }
}
