import { isatty } from 'node:tty';

import { isFed, onlyFile, pathsIn, readsStdin } from '../io/inputs/input.js';
import { tuneV8 } from '../process/v8-flags.js';
import type { Deployment } from '../run/deployment.js';
import type { RunHooks } from '../run/execute.js';
import type { Prepared } from '../run/prepare.js';
import { startRun } from '../run/start-run.js';
import { isFlow, type RunFlags } from '../command-line/flags.js';
import type { Stdio } from '../command-line/global-flags.js';
import { inputAdvice } from './input-advice.js';
import { specOf } from '../command-line/run-spec.js';
import { CommandSession } from './session.js';

/** `capdag run`. */
export async function main(
  machine: string,
  words: string[],
  flags: RunFlags,
  stdio: Stdio,
  beforeDeploying?: (deployment: Deployment, session: CommandSession) => Promise<void>,
): Promise<number> {
  const session = new CommandSession(flags, stdio, 'run');
  const { supervisor } = session;
  return session.run([machine, ...words], async () => {
    if (isFlow(machine) || flags.group !== undefined) await stdio.prewarmed?.dismiss();
    if (isFlow(machine)) {
      supervisor.history?.describe(machine);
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

export function hooksOf(session: CommandSession): RunHooks {
  const { filesFrom, stats, trace, traceFrames } = session.flags;
  return {
    ...session.options,
    measured: stats ?? trace !== undefined,
    eventBacklog: () => session.records.backlog(),
    onPlanned({ inputs }) {
      if (filesFrom !== undefined) session.keepRecordsOutOf(pathsIn(inputs));
    },
    async onAccepted() {
      if (stats || trace || traceFrames) (await import('./profilers.js')).addProfilers(session);
    },
    onStart(prepared) {
      // The host holds few objects, and a young heap that grew would pass for a leak.
      tuneV8(['--semi-space-growth-factor=1', '--semi-space-growth-factor=2']);
      return beginReport(prepared, session);
    },
  };
}

function beginReport(prepared: Prepared, session: CommandSession): Promise<void> {
  const { plan, inputs, file } = prepared;
  const feeds = inputs
    .filter((input) => isFed(input) || input.shape.reference)
    .map(({ name }) => name);
  const only = inputs.length === 1 ? onlyFile(inputs[0]!) : undefined;
  const label = only?.path ?? file.path ?? file.stem;
  session.printer.print(...inputAdvice(prepared));
  const runInfo = { plan, steps: plan.machine.steps, label, feeds };
  return session.beginReport(runInfo, inputs.some(readsStdin) && isatty(0));
}
