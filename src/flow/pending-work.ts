import { Failure } from '../events/failure.js';

const LOOK_MS = 100;
/** A timer or a connection may be work that will end, or may have been left open for good. */
const MAX_IDLE_MS = 10_000;
const MAX_MS = 50_000;
/** The classes of Node's resources for files and compression. */
const WRITER = /^(FSReq|Zlib|Brotli|Zstd)/;

/** What Node shows of a timer, a socket, a server and the like. */
interface Resource {
  readonly _repeat?: number | null;
  readonly fd?: number;
  readonly listening?: boolean;
  readonly server?: unknown;
  unref?(): void;
}

/**
 * Waits for what nodes have begun and not awaited, as a program of their own would before it exits.
 * What never ends by itself, such as a server or an interval, is not waited for.
 */
export async function finishPendingWork(): Promise<void> {
  const left = await pendingWork(MAX_IDLE_MS, (resource) => {
    const { _repeat, fd, listening, server } = resource;
    const isEndless = _repeat || fd === 0 || listening || server;
    if (isEndless || /Watcher$/.test(classOf(resource))) resource.unref?.();
  });
  const hint = 'await it or close it in `onEnd`';
  if (left === 'writing') {
    const message = `a file was still being written ${MAX_MS / 1000} s after the nodes had ended`;
    throw new Failure({ kind: 'UnfinishedWork', class: 'user', message, hint });
  }
  if (left === 'idle') {
    const what = 'a timer, a connection or a program that a node has left';
    process.emitWarning(`${what} is not waited for any longer; ${hint}`, 'FlowWarning');
  }
}

/**
 * Waits until the event loop drains or no file has been written for `idleMs`, and returns what is
 * left. `see` is called with each open handle, and each resource that runs a callback.
 */
export async function pendingWork(
  idleMs: number,
  see?: (resource: Resource) => void,
): Promise<'nothing' | 'idle' | 'writing'> {
  const { createHook, executionAsyncResource } = process.getBuiltinModule('node:async_hooks');
  let idle = 0;
  const hook = createHook({
    before() {
      const resource = executionAsyncResource();
      if (WRITER.test(classOf(resource))) idle = 0;
      see?.(resource);
    },
  }).enable();
  try {
    for (let waited = 0; waited < MAX_MS; waited += LOOK_MS) {
      if (see) openHandles().forEach(see);
      if (await runsOutWithin(LOOK_MS)) return 'nothing';
      idle = isWriting() ? 0 : idle + LOOK_MS;
      if (idle > idleMs) return 'idle';
    }
    return idle > 10 * LOOK_MS ? 'idle' : 'writing';
  } finally {
    hook.disable();
  }
}

/** Node does not list compression jobs, so a live loop with no other resource implies one. */
function isWriting(): boolean {
  const kinds = process.getActiveResourcesInfo();
  if (kinds.some((kind) => WRITER.test(kind))) return true;
  const hasTimer = kinds.includes('Timeout') || kinds.includes('Immediate');
  return !hasTimer && openHandles().every(({ fd }) => fd === 1 || fd === 2);
}

/** `getActiveResourcesInfo` gives only their kinds, by which stdout and a connection look alike. */
function openHandles(): Resource[] {
  return (process as unknown as { _getActiveHandles(): Resource[] })._getActiveHandles();
}

function classOf(resource: object): string {
  return resource.constructor?.name ?? '';
}

/** Whether the event loop drains within `ms`. */
function runsOutWithin(ms: number): Promise<boolean> {
  return new Promise((resolve) => {
    const answer = (ranOut: boolean): void => {
      clearTimeout(timer);
      process.off('beforeExit', onEmpty);
      // Node goes on only if something is scheduled from within `beforeExit`.
      if (ranOut) setImmediate(resolve, true);
      else resolve(false);
    };
    const onEmpty = (): void => answer(true);
    const timer = setTimeout(answer, ms, false).unref();
    process.on('beforeExit', onEmpty);
  });
}
