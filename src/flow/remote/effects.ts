import { createHook } from 'node:async_hooks';
import { readSync } from 'node:fs';

import { usersLine } from '../../sdk/errors.js';

/* Watches what a module does as it loads. It changes nothing that the module's calls would do. */

export interface SideEffect {
  /** What the module did, worded to follow its name. */
  readonly problem: string;
  readonly hint: string;
  /** The user's line that caused it, if that is known. */
  readonly place?: string | undefined;
}

const IN_A_NODE = 'do that in a node: in the source, in `onStart`, or in a `factory`';
const IN_A_SINK = `${IN_A_NODE}, as in sink(factory(() => createWriteStream(path)))`;

const FS_FRAME = /node:(fs:|internal\/fs\/)/;

/** Node makes each of these resources before it asks the system for anything. */
const RESOURCES: Readonly<Record<string, string>> = {
  TCPWRAP: 'opens a connection',
  PIPECONNECTWRAP: 'opens a connection',
  UDPWRAP: 'opens a connection',
  GETADDRINFOREQWRAP: 'looks up a host',
  GETNAMEINFOREQWRAP: 'looks up a host',
  QUERYWRAP: 'looks up a host',
  TCPSERVERWRAP: 'listens on a port',
  PIPESERVERWRAP: 'listens on a socket',
};

/** Calls `stop`, which must not return, as soon as anything writes, starts a program or connects. */
export function stopAtEffects(stop: (effect: SideEffect) => void): void {
  const stopFor = (action: string, hint = IN_A_NODE): void =>
    stop({ problem: `${action} as it loads`, hint, place: usersLine(fullTrace()) });

  // A module may catch a denial and take another branch. Node gives each denial a `permission` and
  // then a `resource` before it throws it, which shows the attempt even so.
  let denied: unknown;
  Object.defineProperties(Error.prototype, {
    permission: onSet('permission', (permission) => (denied = permission)),
    resource: onSet('resource', (resource) => {
      if (denied === 'FileSystemWrite') stopFor(`writes to ${String(resource)}`, IN_A_SINK);
      else if (denied === 'ChildProcess') stopFor('starts a program');
      else if (denied === 'Net') stopFor('opens a connection');
      // Calls such as `symlink` and `fchmod` are denied under no permission's name.
      else if (denied === '' && FS_FRAME.test(fullTrace().stack!)) stopFor('changes a file');
    }),
  });
  process.on('SIGXFSZ', () => stopFor('writes to a file from native code'));
  createHook({
    init(_, type) {
      if (Object.hasOwn(RESOURCES, type)) stopFor(RESOURCES[type]!);
      // A thread could be given other permissions. That of the module hooks has the same.
      if (type === 'WORKER' && !fullTrace().stack!.includes('InternalWorker')) {
        stopFor('starts a thread');
      }
    },
  }).enable();
}

/**
 * Notes the timers and exit handlers that the user's own code sets. Each worker would run them on
 * its own copy of the module's variables. Returns a function that gives one that is still set.
 */
export function noteLeftovers(): () => SideEffect | undefined {
  const leftovers = new Map<unknown, SideEffect>();
  const note = (key: unknown, problem: string, hint: string): void => {
    const trace = fullTrace();
    const place = usersLine(trace);
    // Timers and handlers that a package sets are allowed, even if the user's code called it.
    const [above = ''] = place ? trace.stack!.split(place.split('/').at(-1)!) : [];
    if (place && !above.includes('/node_modules/')) leftovers.set(key, { problem, hint, place });
  };
  createHook({
    init: (id, type) => type === 'Timeout' && note(id, TIMER.problem, TIMER.hint),
    destroy: (id) => leftovers.delete(id),
  }).enable();
  process.on('removeListener', (_, listener) => leftovers.delete(listener));
  process.on('newListener', (event, listener) => {
    if (event !== 'exit' && event !== 'beforeExit') return;
    const problem = `listens for \`${event}\` as it loads, and so would every worker`;
    note(listener, problem, 'do that in the `onEnd` of a node, such as the sink');
  });
  return () => [...leftovers.values()][0];
}

export const TIMER: SideEffect = {
  problem: 'leaves a timer running as it loads, and so would every worker',
  hint: 'set it in the `onStart` of a node, and clear it in `onEnd`',
};

/** Takes a byte of stdin, to find whether the module has read it all. */
export function stdinEffect(): SideEffect | undefined {
  try {
    if (readSync(0, Buffer.alloc(1)) > 0) return undefined;
  } catch {
    // A stream that has read to the end has closed it.
  }
  const hint = 'read it in the source, as in source(() => process.stdin)';
  return { problem: 'reads stdin as it loads', hint };
}

/** A setter that calls `see`, and still sets the property as a plain assignment would. */
function onSet(name: string, see: (value: unknown) => void): PropertyDescriptor {
  return {
    configurable: true,
    set(this: Error, value: unknown) {
      const usual = { configurable: true, enumerable: true, writable: true };
      Object.defineProperty(this, name, { ...usual, value });
      see(value);
    },
  };
}

function fullTrace(): Error {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = Infinity;
  const trace = new Error();
  Error.stackTraceLimit = limit;
  return trace;
}
