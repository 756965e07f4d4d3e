import { Failure, toFailure } from '../events/failure.js';
import { takeSecretsFlag } from '../events/secrets.js';
import { Reaper } from '../process/reaper.js';
import { groupBy } from '../values/arrays.js';
import { systemClock } from '../async/clock.js';
import { cancellation, isCancellation } from '../async/scope.js';
import { SpoolFolder } from '../values/spool-folder.js';
import { ignore } from '../async/waiting.js';
import { READS_FILES } from '../wire/file-ranges.js';
import { DEFAULT_PROTOCOL } from '../wire/protocol-options.js';
import { Cartridge } from './cartridge.js';
import { runOneCap } from './command-line.js';
import { failureOf } from './errors.js';
import { MEMORY_LIMIT, Server } from './server.js';
import type { CartridgeSpec } from './spec.js';

/** How long calls may clean up at exit. It is less than the host waits before it kills. */
const CLEANUP_MS = 1500;
/** How long to wait at exit for work that a function did not await, and which may yet fail. */
const LEFTOVERS_MS = 500;
/** After this long with no frame, the process checks for calls that can never end. */
const QUIET_MS = 2000;

type Blockable = { _handle?: { setBlocking?(on: boolean): void } };

export type CartridgeSource = CartridgeSpec | (() => CartridgeSpec | Promise<CartridgeSpec>);

/**
 * Makes this process a cartridge. With no arguments it speaks frames on stdin and stdout;
 * `manifest` prints its manifest; an alias runs that cap once. Given a function, it calls that
 * once stdout is redirected, so that code which it loads may print.
 */
export function serve(source: CartridgeSource, argv = process.argv.slice(2)): void {
  const folder = new SpoolFolder(new Reaper(), MEMORY_LIMIT);
  process.on('exit', () => folder.remove());
  process.on('uncaughtException', (thrown) => {
    // Work that a function left behind is cancelled at its end, which harms no other call.
    if (!(thrown instanceof Failure && isCancellation(thrown))) die(thrown);
  });
  main(source, takeSecretsFlag(argv), folder).catch(die);
}

async function main(source: CartridgeSource, argv: string[], folder: SpoolFolder): Promise<void> {
  const { stdout, stderr } = process;
  const write = stdout.write.bind(stdout);
  stdout.on('error', () => process.exit(141));
  // Anything else on stdout would corrupt the frames, the manifest or the result.
  stdout.write = stderr.write.bind(stderr);
  // On a socket Node would queue what functions print without bound, and lose it at the exit.
  (stderr as Blockable)._handle?.setBlocking?.(true);
  const cartridge = new Cartridge(typeof source === 'function' ? await source() : source);
  const readsFiles = argv[0] === READS_FILES;
  if (argv.length === 0 || readsFiles) return speakFrames(cartridge, write, folder, readsFiles);
  if (argv[0] !== 'manifest') await runOneCap(cartridge, argv, write, folder);
  const manifest = argv[0] === 'manifest' ? `${JSON.stringify(cartridge.manifest())}\n` : '';
  write(manifest, () => process.exit(0));
}

function speakFrames(
  cartridge: Cartridge,
  write: (bytes: Buffer) => boolean,
  folder: SpoolFolder,
  readsFiles: boolean,
): void {
  const protocol = { ...DEFAULT_PROTOCOL, readsFiles };
  const { stdin, stdout } = process;
  // A service manager signals every process of a run, and the host decides what that means.
  process.on('SIGTERM', ignore);
  // What a module holds open from its start, such as a pool of connections, is not waited for.
  const lasting = pendingWork().filter((kind) => !kind.includes('Req'));
  // While stdin alone keeps the process alive, Node cannot tell that nothing else is left to happen.
  const quiet = setTimeout(() => stdin.unref?.(), QUIET_MS).unref();
  const noteTraffic = (): void => {
    stdin.ref?.();
    quiet.refresh();
  };
  const writer = { write: (bytes: Buffer) => (noteTraffic(), write(bytes)) };
  const server = new Server(cartridge, writer, systemClock, folder, protocol);
  const { session, cleanups } = server;
  const onIdle = (): void => {
    stdin.ref?.();
    server.failStuckCalls();
  };
  process.on('beforeExit', onIdle);
  stdout.on('drain', () => session.link.drained());
  stdin.on('data', (bytes: Buffer) => {
    noteTraffic();
    session.receive(bytes);
  });
  stdin.on('close', () => {
    process.off('beforeExit', onIdle);
    // One more turn lets cancelled calls clean up, and finished ones answer.
    setImmediate(() => {
      session.link.flush();
      session.abandon(cancellation('ABORTED', 'environment', 'the engine has gone'));
      const exit = (): unknown => setImmediate(() => process.exit(0));
      const finish = (): void => {
        const [now, before] = [pendingWork(), lasting].map((kinds) => groupBy(kinds, String));
        const hasLeftovers = [...now!].some(
          ([kind, all]) => all.length > (before!.get(kind)?.length ?? 0),
        );
        if (server.hasUnfinishedCalls || !hasLeftovers) exit();
        else setTimeout(exit, LEFTOVERS_MS).unref();
      };
      setTimeout(exit, CLEANUP_MS).unref();
      cleanups.settle().then(cartridge.spec.close).then(finish, exit);
    });
  });
}

/** The kinds of the timers, sockets, children and file operations that keep the process alive. */
function pendingWork(): string[] {
  return process.getActiveResourcesInfo().filter((kind) => !/Pipe|TTY|Immediate|Write/.test(kind));
}

/** Exits at once, so that a process that has failed sends no more results. */
function die(thrown: unknown): void {
  const { message, context, hint } = failureOf(thrown);
  const lines = [message, ...context, ...(hint === undefined ? [] : [`hint: ${hint}`])];
  const status = toFailure(thrown).kind === 'Usage' ? 2 : 1;
  process.stderr.write(`${lines.join('\n')}\n`);
  process.exit(status);
}
