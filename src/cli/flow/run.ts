import { COMPLETED, EXIT, failedWith, type Verdict } from '../../events/verdict.js';
import { Narrator } from '../../flow/narrator.js';
import { finishPendingWork } from '../../flow/pending-work.js';
import { perform, type PerformOptions } from '../../flow/perform.js';
import { isSource, type WiredGraph } from '../../flow/wiring/graph.js';
import { Progress } from '../../report/progress/progress.js';
import { systemClock } from '../../async/clock.js';
import { addMeasures } from '../measures.js';
import type { CommandSession } from '../session.js';
import { loadFlow } from './load.js';

/** `capdag run`, of a flow. `beforeJoining` starts the groups, for `launch`. */
export async function runFlow(
  file: string,
  words: string[],
  session: CommandSession,
  beforeJoining?: () => Promise<void>,
): Promise<Verdict> {
  const { flags, supervisor } = session;
  const { scope, feeds, emit } = supervisor;
  const groups = flags.deploy === undefined ? undefined : await import('./groups.js');
  if (flags.attached || (await supervisor.deployment())?.follower) {
    return groups!.follow(file, words, session);
  }
  const { graph, origin } = await loadFlow(file, words, session);
  addMeasures(session);
  const narrator = new Narrator(graph, emit, flags.trace !== undefined);
  const taps = new Map<number, () => void>();
  narrator.onDone = (node) => taps.get(node)?.();
  const setting: PerformOptions = {
    runtime: flags.runtime ?? 'async',
    scope,
    origin,
    observer: narrator,
    async onSite(site) {
      for (const { id } of graph.nodes.filter(isSource)) {
        taps.set(
          id,
          feeds.addLiveInput(() => site.stopSources()),
        );
      }
      await beginReport(file, graph, session);
      supervisor.hasBegun = true;
      feeds.begin();
    },
  };
  const driver = await groups?.driverFor(graph, session, beforeJoining);
  const site = await (driver?.perform(setting) ?? perform(graph, setting));
  narrator.close();
  if (!scope.reason) await scope.race(finishPendingWork());
  const [failure, ...others] = site.failures;
  for (const other of others) session.voice.error(other);
  // Nodes have run, so not even a mistake of usage gets the status that says that nothing has.
  if (failure) return { ...failedWith(failure), exit: EXIT.failed };
  site.scope.throwIfCancelled();
  return COMPLETED;
}

async function beginReport(
  label: string,
  graph: WiredGraph,
  session: CommandSession,
): Promise<void> {
  const { report, voice, stdio, flags } = session;
  const choice = flags.progress ?? 'auto';
  const progress = new Progress({ choice, board: report.board, voice, ...stdio, isTyped: false });
  const steps = graph.nodes.map((node) => ({
    name: node.name,
    index: node.id,
    isSource: isSource(node),
  }));
  const subject = { steps, label, feeds: [], began: systemClock.now() };
  report.add(progress);
  report.begin(subject);
  await progress.start(subject);
}
