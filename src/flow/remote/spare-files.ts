import fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import { resolve, sep } from 'node:path';
import { Duplex, Readable, type Writable } from 'node:stream';

import { ignore } from '../../stream/waiting.js';
import type { Call, Patches } from './patches.js';

/** Which argument each of these would change. */
const WRITES = { writeFile: 0, appendFile: 0, truncate: 0, mkdir: 0 };
const MARKS = { chmod: 0, chown: 0, lchown: 0, utimes: 0, lutimes: 0 };
const COPIES = { copyFile: 1, cp: 1, link: 1, symlink: 1 };
const REMOVALS = ['rm', 'rmdir', 'unlink', 'rename'];
const { O_WRONLY, O_RDWR, O_TRUNC, O_EXCL } = fs.constants;

/**
 * Until the patches are lifted, files that exist are left as they are. A module that is loaded a
 * second time would otherwise empty or remove the output that the first has opened.
 */
export function spareFiles(patches: Patches): void {
  const made: string[] = [];
  const descriptors = new Set<unknown>();
  const isOwn = (target: unknown): boolean => made.some((own) => pathOf(target).startsWith(own));
  const isSpared = (target: unknown): boolean => {
    const { fd = target } = Object(target) as { fd?: unknown };
    if (typeof fd === 'number') return descriptors.has(fd) || fd === 1 || fd === 2;
    if (isOwn(target)) return false;
    if (fs.existsSync(target as string)) return true;
    made.push(pathOf(target));
    return false;
  };
  const inEachForm = (name: string, change: (call: Call, args: unknown[]) => unknown): void => {
    patches.add(fs, `${name}Sync`, change);
    patches.add(fs, name, change);
    patches.add(fs.promises, name, async (call, args) => await change(call, args));
  };

  for (const [name, at] of Object.entries({ ...WRITES, ...MARKS, ...COPIES })) {
    inEachForm(name, (call, args) => (isSpared(args[at]) ? skip(args) : call(...args)));
  }
  for (const name of REMOVALS) {
    inEachForm(name, (call, args) => {
      const isAllowed = isOwn(args[0]) && !(name === 'rename' && isSpared(args[1]));
      // A draft that may not take its name would stay for ever.
      if (!isAllowed && isOwn(args[0]))
        fs.rmSync(args[0] as string, { recursive: true, force: true });
      return isAllowed ? call(...args) : skip(args);
    });
  }

  // What is opened for writing may be a node's log, so it does open, but only to be added to.
  inEachForm('open', (call, [path, flags, ...rest]) => {
    const spares = writes(flags) && isSpared(path);
    const note = (fd: unknown): unknown => (descriptors[spares ? 'add' : 'delete'](fd), fd);
    const noteHandle = (handle: { fd: number }): object => (
      note(handle.fd),
      spares ? mute(handle) : handle
    );
    const done = rest.at(-1);
    if (typeof done === 'function') {
      rest[rest.length - 1] = (error: unknown, fd: unknown) => (done as Call)(error, note(fd));
    }
    const opened = call(path, spares ? appending(flags) : flags, ...rest);
    return opened instanceof Promise ? opened.then(noteHandle) : note(opened);
  });
  for (const name of ['write', 'writev', 'ftruncate', 'fchmod', 'fchown', 'futimes']) {
    for (const form of [name, `${name}Sync`]) {
      patches.add(fs, form, (call, args) => (isSpared(args[0]) ? skipWrite(args) : call(...args)));
    }
  }
  patches.add(fs, 'createWriteStream', (call, [path, given]) => {
    const options = (typeof given === 'string' ? { encoding: given } : given) as
      { readonly flags?: string; readonly fd?: unknown } | undefined;
    // Even a file that is not there yet may be by the time that the stream opens.
    const stream = call(path, { ...options, flags: appending(options?.flags) }) as object;
    return isSpared(options?.fd ?? path) ? mute(stream) : stream;
  });

  function mute(writer: object): object {
    silence(patches, writer);
    if ('end' in writer) patches.add(writer, 'end', (call, args) => call(callbackIn(args)));
    return writer;
  }
}

/**
 * Notes the copying that a script begins, which would go on after the patches are lifted and add to
 * what its parent writes. Returns what ends it.
 */
export function notePipes(patches: Patches): () => void {
  const pipes: [from: Readable, to: Writable][] = [];
  patches.add(Readable.prototype, 'pipe', (call, args, from) => {
    pipes.push([from as Readable, args[0] as Writable]);
    return call(...args);
  });
  return () => {
    // What a node writes into a transform is the worker's own, so only pure sources count.
    const fed = new Set<unknown>(
      pipes.map(([from]) => from).filter((from) => !(from instanceof Duplex)),
    );
    for (const stream of fed) {
      for (const [from, to] of pipes.filter(([each]) => each === stream)) {
        // A transform only reads, as when a table is loaded. Anything else may reach the world.
        if ('_transform' in to) fed.add(to);
        else if (from.unpipe(to).listenerCount('data') > 0) from.resume();
      }
    }
  };
}

/** Until the patches are lifted, what is written to this stream or file handle goes nowhere. */
export function silence(patches: Patches, writer: object): void {
  for (const name of [
    'write',
    'writev',
    'writeFile',
    'appendFile',
    'truncate',
    'chmod',
    'chown',
    'utimes',
  ]) {
    if (name in writer) patches.add(writer, name, (_, args) => skip(args) ?? true);
  }
}

/** Acts as if the call had gone well. */
function skip(args: unknown[]): undefined {
  process.nextTick(callbackIn(args) ?? ignore, null);
}

/** Acts as if all had been written to the descriptor. */
function skipWrite(args: unknown[]): number {
  const parts = [args[1]]
    .flat()
    .filter((part) => typeof part === 'string' || ArrayBuffer.isView(part));
  const size = parts.reduce((sum: number, part) => sum + Buffer.byteLength(part as string), 0);
  process.nextTick(callbackIn(args) ?? ignore, null, size, args[1]);
  return size;
}

function callbackIn(args: unknown[]): Call | undefined {
  return args.find((arg) => typeof arg === 'function') as Call | undefined;
}

function pathOf(target: unknown): string {
  return resolve(target instanceof URL ? fileURLToPath(target) : String(target)) + sep;
}

function writes(flags: unknown): boolean {
  if (typeof flags === 'number') return (flags & (O_WRONLY | O_RDWR)) !== 0;
  return typeof flags === 'string' && /[wa+]/.test(flags);
}

function appending(flags: unknown = 'w'): unknown {
  if (typeof flags === 'number') return flags & ~(O_TRUNC | O_EXCL);
  return String(flags).replace('w', 'a').replace('x', '');
}
