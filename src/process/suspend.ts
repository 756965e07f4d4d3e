import { closeSync, constants, openSync, readdirSync, readFileSync } from 'node:fs';

import { withoutTime } from '../async/clock.js';
import { REAPER_NAME } from './reaper.js';

interface ProcessInfo {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
}

/**
 * Stops this process and its descendants, and returns when it is continued. Children have process
 * groups of their own, which a terminal's Ctrl-Z does not reach.
 */
export function suspendAll(): void {
  const stopped = new Set<number>();
  // A process may start another until it is stopped.
  for (let before = -1; stopped.size > before;) {
    before = stopped.size;
    for (const group of groupsBelow(processes()))
      if (!stopped.has(group)) signal(group, 'SIGSTOP', stopped);
  }
  withoutTime(stopSelf);
  for (const group of [...stopped].reverse()) signal(group, 'SIGCONT', stopped);
}

/**
 * The system discards a SIGTSTP where no shell could continue the process, as under `ssh -t`, but
 * never a SIGSTOP. Without a terminal the signal came from a program, which can send SIGCONT too.
 */
function stopSelf(): void {
  if (!hasTerminal()) return void process.kill(process.pid, 'SIGSTOP');
  const listeners = process.listeners('SIGTSTP');
  process.removeAllListeners('SIGTSTP').kill(process.pid, 'SIGTSTP');
  for (const listener of listeners) process.on('SIGTSTP', listener);
}

function hasTerminal(): boolean {
  try {
    closeSync(openSync('/dev/tty', constants.O_RDONLY | constants.O_NONBLOCK));
    return true;
  } catch {
    return false;
  }
}

function signal(group: number, name: NodeJS.Signals, signalled: Set<number>): void {
  try {
    process.kill(-group, name);
    signalled.add(group);
  } catch {
    // It has ended, or belongs to another user.
  }
}

/** The process groups of this process's descendants, other than its own. */
function groupsBelow(all: readonly ProcessInfo[]): Set<number> {
  const below = new Set([process.pid]);
  for (const pid of below) for (const each of all) if (each.parent === pid) below.add(each.pid);
  const own = all.find(({ pid }) => pid === process.pid)?.group;
  const theirs = all.filter(({ pid, group }) => below.has(pid) && group !== own);
  return new Set(theirs.map(({ group }) => group));
}

function processes(): ProcessInfo[] {
  const lines = process.platform === 'linux' ? linesOfProc() : linesOfPs();
  // Reapers keep running, to clear up if the suspended run is killed.
  return lines
    .filter((line) => !line.includes(REAPER_NAME))
    .map((line) => line.trim().split(/\s+/, 3).map(Number))
    .map(([pid = 0, parent = 0, group = 0]) => ({ pid, parent, group }));
}

function linesOfPs(): string[] {
  const { execFileSync } = process.getBuiltinModule('node:child_process');
  return execFileSync('ps', ['-Aww', '-o', 'pid=,ppid=,pgid=,args='], { encoding: 'utf8' }).split(
    '\n',
  );
}

/** The same fields from /proc, since small containers lack `ps`. */
function linesOfProc(): string[] {
  return readdirSync('/proc').flatMap((pid) => {
    try {
      const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
      const [, parent, group] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
      return `${pid} ${parent} ${group} ${readFileSync(`/proc/${pid}/cmdline`, 'latin1')}`;
    } catch {
      // It has ended, or is no process.
      return [];
    }
  });
}
