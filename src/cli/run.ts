import type { Deployment } from '../run/deployment.js';
import type { RunHooks } from '../run/execute.js';
import { pathsIn } from '../run/prepare.js';
import { startRun } from '../run/start-run.js';
import { isFlow, type RunFlags } from './flags.js';
import type { Stdio } from './global-flags.js';
import { specOf } from './run-spec.js';
import { CommandSession } from './session.js';
import { beginReport } from './watch.js';

/** `capdag run`. */
export async function perform(
  machine: string,
  words: string[],
  flags: RunFlags,
  stdio: Stdio,
  beforeDeploying?: (deployment: Deployment, session: CommandSession) => Promise<void>,
): Promise<number> {
  const session = new CommandSession(flags, stdio, 'run');
  const { supervisor } = session;
  return session.conduct([machine, ...words], async () => {
    if (isFlow(machine) || flags.group !== undefined) await stdio.prewarmed?.dismiss();
    if (isFlow(machine)) {
      const { runFlow } = await import('./flow/run.js');
      const launch =
        beforeDeploying && (async () => beforeDeploying((await supervisor.deployment())!, session));
      return runFlow(machine, words, session, launch);
    }
    const deployment = await supervisor.deployment();
    if (deployment?.follower) {
      const { follow } = await import('./serve.js');
      return follow(deployment.follower, deployment.file, machine, session);
    }
    if (deployment) await beforeDeploying?.(deployment, session);
    return startRun(specOf(machine, words, flags), hooksOf(session), supervisor).done;
  });
}

function hooksOf(session: CommandSession): RunHooks {
  const { filesFrom, stats, trace, traceFrames } = session.flags;
  return {
    ...session.options,
    measured: stats ?? trace !== undefined,
    eventBacklog: () => session.records.backlog(),
    onPlanned({ inputs }) {
      if (filesFrom !== undefined) session.keepRecordsOutOf(pathsIn(inputs));
    },
    async onAccepted() {
      if (stats || trace || traceFrames) (await import('./measures.js')).addMeasures(session);
    },
    onStart: (prepared) => beginReport(prepared, session),
  };
}
