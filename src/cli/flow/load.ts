import { spawnSync } from 'node:child_process';
import { PassThrough } from 'node:stream';

import { type Failure, usage } from '../../events/failure.js';
import { defaultGraph, loadModule, pathOf } from '../../flow/remote/modules.js';
import { type WorkerModule, workerModuleOf } from '../../flow/remote/worker-module.js';
import { vet, type VetRequest } from '../../flow/remote/vet.js';
import { hasWorkers } from '../../flow/runtimes.js';
import type { WiredGraph } from '../../flow/wiring/graph.js';
import { wire } from '../../flow/wiring/wire.js';
import { OutputStream } from '../../io/output-stream.js';
import { statIfExists } from '../../io/paths.js';
import { spanInReport } from '../../project/modules/error-span.js';
import { forEachLine } from '../../relay/child.js';
import type { Supervisor } from '../../run/supervisor.js';
import type { RunFlags } from '../../command-line/flags.js';
import type { CommandSession } from '../session.js';

const FOR_MACHINES =
  'input filesFrom null lines from live selector arg control output force keepIntermediates ' +
  'jobs keepGoing maxFailures resume workers devBin module config traceFrames ' +
  'name tag skipExisting append watch settle';

export interface LoadedFlow {
  readonly graph: WiredGraph;
  readonly workerModule: () => WorkerModule;
}

/** Loads a flow and takes over what it prints. `isSilent` drops its stdout while it loads. */
export async function loadFlow(
  file: string,
  words: string[],
  session: CommandSession,
  { isSilent = false } = {},
): Promise<LoadedFlow> {
  const { flags } = session;
  const { scope } = session.supervisor;
  const { stdout, detachedId } = session.stdio;
  const stderr = detachedId ? asEvents(file, session.supervisor) : session.stdio.stderr;
  const request = await requestFor(file, words, session);
  const { path, cwd } = request;
  // Vetting comes before loading, so that a refused module has had no effect.
  if (request.hasWorkers) await vet(request, scope).catch(locateSyntaxError(path));

  (flags.json ? stderr : stdout).adopt(process.stdout);
  stderr.adopt(process.stderr);
  const unmute = isSilent ? muteStdout() : undefined;
  const exports = await scope.race(loadModule(path, file)).catch(locateSyntaxError(path));
  unmute?.();
  return {
    graph: wire(defaultGraph(exports, file)),
    workerModule: () => workerModuleOf(exports, path, cwd),
  };
}

/** The graph alone, for `check` and `graph`. The module is never loaded in this process. */
export async function inspectFlow(
  file: string,
  words: string[],
  session: CommandSession,
): Promise<WiredGraph> {
  const request = { ...(await requestFor(file, words, session)), inspects: true };
  return (await vet(request, session.supervisor.scope).catch(locateSyntaxError(request.path)))!;
}

/** Checks the flags, and sets `process.argv` so that the module sees `words` as its arguments. */
export async function requestFor(
  file: string,
  words: string[],
  session: CommandSession,
): Promise<VetRequest> {
  const { flags } = session;
  const machineFlag = FOR_MACHINES.split(' ').find(
    (key) => flags[key as keyof RunFlags] !== undefined,
  );
  if (machineFlag !== undefined) {
    const flag = machineFlag.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
    throw usage(`--${flag} is for machines`, 'a flow has its sources, sinks and farms in its code');
  }
  if (!statIfExists(file)?.isFile()) throw usage(`there is no flow module ${file}`);
  const path = pathOf(file);
  process.argv = [process.execPath, path, ...words];
  const hasGroups = flags.attached || !!(await session.supervisor.deployment())?.file.groups.length;
  return {
    path,
    name: file,
    cwd: process.cwd(),
    hasWorkers: hasGroups || hasWorkers(flags.runtime),
  };
}

/** Nobody reads a detached run's stderr, so what a flow prints there goes into its record. */
function asEvents(file: string, supervisor: Supervisor): OutputStream {
  const printed = new PassThrough();
  forEachLine(printed, (line) => {
    if (line !== '') supervisor.emit({ type: 'stderr', cartridge: file, line });
  });
  // Its last line may have no line end.
  supervisor.atEnd(() => printed.write('\n'));
  return OutputStream.of(printed);
}

/** Returns a function that unmutes, even for a logger that has kept a reference to `write`. */
function muteStdout(): () => void {
  const write = process.stdout.write.bind(process.stdout) as (...args: unknown[]) => boolean;
  let isMuted = true;
  process.stdout.write = (chunk: unknown, ...rest: unknown[]) =>
    write(isMuted ? '' : chunk, ...rest);
  return () => (isMuted = false);
}

/** Only Node's own report says where a syntax error is. */
function locateSyntaxError(path: string): (failure: Failure) => never {
  return (failure) => {
    if (!(failure.cause instanceof SyntaxError)) throw failure;
    const report = spawnSync(process.execPath, ['--check', path]);
    throw failure.with({ at: spanInReport(report.stderr.toString()) });
  };
}
