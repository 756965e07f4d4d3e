import { toFailure } from '../../events/failure.js';
import { deferred } from '../../stream/waiting.js';
import { misuse } from '../errors.js';
import type { WiredGraph } from '../wiring/graph.js';
import { catalogOf, catalogOfRun } from './catalog.js';
import { keepIndoors, refusePrograms, START_IT_IN_A_NODE } from './doors.js';
import { replayed } from './history.js';
import type { Setup } from './messages.js';
import { importModule } from './modules.js';
import { OFFER, type Taker } from './offer.js';
import { Patches } from './patches.js';
import { received, USE_A_MODULE } from './shipping.js';
import { notePipes, silence, spareFiles } from './spare-files.js';
import { watchStdin } from './stdin.js';

const GOES_OUT = 'uses the network or starts a program after an earlier run';

/**
 * Loads the flow's module in a worker until it has the functions of its node. The parent has done
 * all of this already, so nothing is printed and no file is changed.
 */
export async function rehearse(
  setup: Setup,
): Promise<{ graph: WiredGraph; hasReadStdin: boolean }> {
  const { path, from, graph, node } = setup;
  const earlier = [...setup.earlier];
  const found = deferred<WiredGraph>();
  const patches = new Patches();
  const refuse = (problem: string, hint = USE_A_MODULE): void =>
    found.reject(misuse('NoFlow', `when a worker loads ${path}, it ${problem}`, hint));
  let [isFound, hasReplayed] = [false, false];
  let givingUp: NodeJS.Immediate | undefined;

  const take: Taker = (shape, how) => {
    const never = new Promise<never>(() => {});
    if (isFound) return never;
    if (from === 'exports') return how === 'session' ? undefined : (refuse('runs a graph'), never);
    clearImmediate(givingUp);
    try {
      patches.turn(false);
      found.resolve(received(graph, node, catalogOfRun(shape)));
      isFound = true;
    } catch (thrown) {
      if (how === 'session') return undefined;
      const outcome = how === 'run' ? replayed(shape, earlier) : undefined;
      // Its sinks have not run, so what the script now tells the world may be false.
      if (outcome && !hasReplayed) keepIndoors(patches, () => refuse(GOES_OUT));
      hasReplayed ||= outcome !== undefined;
      if (outcome) return outcome;
      // The script may start another graph beside this one.
      givingUp = setImmediate(() => found.reject(thrown));
    } finally {
      patches.turn(true);
    }
    return never;
  };

  for (const stream of [process.stdout, process.stderr]) silence(patches, stream);
  spareFiles(patches);
  const cutPipes = notePipes(patches);
  const hasReadStdin = watchStdin(patches);
  const remedy = from === 'exports' ? START_IT_IN_A_NODE : USE_A_MODULE;
  refusePrograms(patches, () => refuse('starts a program once more', remedy));
  patches.turn(true);
  const giveUp = (): void => refuse('does not come to its graph');
  process.once('beforeExit', giveUp);
  Object.assign(globalThis, { [OFFER]: take });
  importModule(path)
    .then(
      (exports) => from === 'exports' && found.resolve(received(graph, node, catalogOf(exports))),
    )
    .catch((thrown) => {
      if (!hasReplayed) return found.reject(thrown);
      refuse(`fails after an earlier run ("${toFailure(thrown).message}")`);
    });
  // After a failure the script may still be going, so the patches stay until the worker has gone.
  const complete = await found.promise;
  process.off('beforeExit', giveUp);
  cutPipes();
  patches.turn(false);
  Reflect.deleteProperty(globalThis, OFFER);
  return { graph: complete, hasReadStdin: hasReadStdin() };
}
