import type { Readable } from 'node:stream';

import { masked, maskedPiece } from '../events/secrets.js';
import { type Command, describeEnding, ProcessGroup } from '../process/group.js';
import type { Reaper } from '../process/reaper.js';
import type { Transport, TransportEvents } from './provider.js';

const MAX_LINE_LENGTH = 8192;

/** How a cartridge's entry is run. */
export function commandFor(entry: string, ...args: string[]): Command {
  if (entry.endsWith('.py')) return { program: 'python3', args: [entry, ...args] };
  if (/\.[cm]?js$/.test(entry)) return { program: process.execPath, args: [entry, ...args] };
  return { program: entry, args };
}

export async function launchChild(
  command: Command,
  reaper: Reaper,
  events: TransportEvents,
): Promise<Transport> {
  return transportOf(await ProcessGroup.start(command, reaper), events);
}

export function transportOf(group: ProcessGroup, events: TransportEvents): Transport {
  const { stdin, stdout, stderr } = group.child;
  stdout.on('data', (bytes: Buffer) => events.data(bytes)).resume();
  stdout.on('close', () => events.end());
  stdin.on('drain', () => events.drain());
  forEachLine(stderr, (line) => events.stderr(line));
  return {
    write: (bytes) => stdin.write(bytes) || stdin.writableLength === 0,
    end: () => stdin.end(),
    kill: () => group.signal('SIGKILL'),
    hold(isHeld) {
      for (const stream of [stdout, stderr]) stream[isHeld ? 'pause' : 'resume']();
    },
    gone: group.closed.then((end) => ({
      how: describeEnding(end),
      stderrTail: group.stderrTail(),
    })),
  };
}

/** Unlike `readline`, this cuts an endless line, so that memory stays bounded. It masks secrets. */
export function forEachLine(stream: Readable, use: (line: string) => void): void {
  const decoder = new TextDecoder();
  let [rest, isAfterCut] = ['', false];
  const pass = (line: string, isCut = false): void => {
    use(isCut || isAfterCut ? maskedPiece(line) : masked(line));
    isAfterCut = isCut;
  };
  stream.on('data', (bytes: Buffer) => {
    const lines = (rest + decoder.decode(bytes, { stream: true })).split(/\r?\n/);
    rest = lines.pop() ?? '';
    for (const line of lines) pass(line);
    if (rest.length <= MAX_LINE_LENGTH) return;
    pass(rest, true);
    rest = '';
  });
  stream.on('end', () => rest !== '' && pass(rest));
}
