import { spawnSync } from 'node:child_process';

import { type Failure, usage } from '../../events/failure.js';
import { defaultGraph, loadModule, pathOf } from '../../flow/remote/modules.js';
import { type Origin, originIn } from '../../flow/remote/origin.js';
import { vet, type VetRequest } from '../../flow/remote/vet.js';
import { hasWorkers } from '../../flow/runtimes.js';
import type { WiredGraph } from '../../flow/wiring/graph.js';
import { wire } from '../../flow/wiring/wire.js';
import { lookAt } from '../../io/paths.js';
import { spanInReport } from '../../project/modules/error-span.js';
import type { RunFlags } from '../flags.js';
import type { CommandSession } from '../session.js';

const FOR_MACHINES =
  'input filesFrom null lines from live selector arg control output force keepIntermediates ' +
  'jobs keepGoing resume workers devBin module config traceFrames';

export interface LoadedFlow {
  readonly graph: WiredGraph;
  readonly origin: () => Origin;
}

/** The module's printing goes the way of results. With `isSilent`, only once it has loaded. */
export async function loadFlow(
  file: string,
  words: string[],
  session: CommandSession,
  { isSilent = false } = {},
): Promise<LoadedFlow> {
  const { flags } = session;
  const { scope } = session.supervisor;
  const { stdout, stderr } = session.stdio;
  const request = await requestFor(file, words, session);
  const { path, cwd } = request;
  // Before it is loaded here, so that a refusal changes nothing.
  if (request.hasWorkers) await vet(request, scope).catch(placeIn(path));

  (flags.json ? stderr : stdout).adopt(process.stdout);
  stderr.adopt(process.stderr);
  const unmute = isSilent ? muteStdout() : undefined;
  const exports = await scope.race(loadModule(path, file)).catch(placeIn(path));
  unmute?.();
  return { graph: wire(defaultGraph(exports, file)), origin: () => originIn(exports, path, cwd) };
}

/** The graph alone, for `check` and `graph`. The module is never loaded in this process. */
export async function inspectFlow(
  file: string,
  words: string[],
  session: CommandSession,
): Promise<WiredGraph> {
  const request = { ...(await requestFor(file, words, session)), inspects: true };
  return (await vet(request, session.supervisor.scope).catch(placeIn(request.path)))!;
}

/** Also gives the module `words` as its own arguments. */
export async function requestFor(
  file: string,
  words: string[],
  session: CommandSession,
): Promise<VetRequest> {
  const { flags } = session;
  const odd = FOR_MACHINES.split(' ').find((key) => flags[key as keyof RunFlags] !== undefined);
  if (odd !== undefined) {
    const flag = odd.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
    throw usage(`--${flag} is for machines`, 'a flow has its sources, sinks and farms in its code');
  }
  if (!lookAt(file)?.isFile()) throw usage(`there is no flow module ${file}`);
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

/** Returns a function that ends it, also for a logger that has kept `write` meanwhile. */
function muteStdout(): () => void {
  const write = process.stdout.write.bind(process.stdout) as (...args: unknown[]) => boolean;
  let isMuted = true;
  process.stdout.write = (chunk: unknown, ...rest: unknown[]) =>
    write(isMuted ? '' : chunk, ...rest);
  return () => (isMuted = false);
}

/** Only Node's own report says where a syntax error is. */
function placeIn(path: string): (failure: Failure) => never {
  return (failure) => {
    if (!(failure.cause instanceof SyntaxError)) throw failure;
    const report = spawnSync(process.execPath, ['--check', path]);
    throw failure.with({ at: spanInReport(report.stderr.toString()) });
  };
}
