import { COMPLETED, EXIT, failedWith, type Verdict } from '../../events/verdict.js';
import { EventAdapter } from '../../flow/event-adapter.js';
import { finishPendingWork } from '../../flow/pending-work.js';
import { type ExecutionOptions, runPartition } from '../../flow/run-partition.js';
import { isSource } from '../../flow/wiring/graph.js';
import { addProfilers } from '../profilers.js';
import type { CommandSession } from '../session.js';
import { loadFlow } from './load.js';

/** `capdag run` for a flow. `launch` passes `beforeJoining` to start the groups. */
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
  const { graph, workerModule } = await loadFlow(file, words, session);
  addProfilers(session);
  const adapter = new EventAdapter(graph, emit, scope, flags.trace !== undefined);
  const inputClosers = new Map<number, () => void>();
  adapter.onDone = (node) => inputClosers.get(node)?.();
  const options: ExecutionOptions = {
    runtime: flags.runtime ?? 'async',
    scope,
    workerModule,
    observer: adapter,
    async onReady(partition) {
      for (const { id } of graph.nodes.filter(isSource)) {
        inputClosers.set(
          id,
          feeds.addLiveInput(() => partition.stopSources()),
        );
      }
      const steps = graph.nodes.map((node) => {
        return { name: node.name, index: node.id, isSource: isSource(node) };
      });
      await session.beginReport({ steps, label: file, feeds: [] }, false);
      supervisor.history?.begin({ steps });
      supervisor.hasBegun = true;
      feeds.begin();
    },
  };
  const driver = await groups?.driverFor(graph, session, beforeJoining);
  const partition = await (driver?.run(options) ?? runPartition(graph, options));
  adapter.close();
  if (!scope.reason) await scope.race(finishPendingWork());
  const [failure, ...others] = partition.failures;
  for (const other of others) session.printer.error(other);
  // Status 2 promises that nothing ran, so even a usage error exits with 1 here.
  if (failure) return { ...failedWith(failure), exit: EXIT.failed };
  partition.scope.throwIfCancelled();
  return COMPLETED;
}
