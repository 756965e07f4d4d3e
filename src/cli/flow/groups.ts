import type { DeployFile } from '../../deploy/deploy-file.js';
import { type FixedGroup, titleOf } from '../../deploy/groups.js';
import { readBootstrap } from '../../deploy/launch/bootstrap.js';
import { peerLost } from '../../deploy/peers.js';
import { usage } from '../../events/failure.js';
import type { Verdict } from '../../events/verdict.js';
import { FlowDriver } from '../../flow/groups/drive.js';
import { Follower } from '../../flow/groups/follow.js';
import { fixedGroup, place } from '../../flow/groups/placement.js';
import { isSource, type WiredGraph } from '../../flow/wiring/graph.js';
import { Scope } from '../../async/scope.js';
import type { CommandSession } from '../session.js';
import { dieWithLauncher, withholdStdin } from './launched.js';
import { type LoadedFlow, loadFlow } from './load.js';

/** Creates the driver, which is the deploy file's first group or else the `launch` process. */
export async function driverFor(
  graph: WiredGraph,
  session: CommandSession,
  launch?: () => Promise<void>,
): Promise<FlowDriver> {
  const { flags } = session;
  const { emit } = session.supervisor;
  const deployment = (await session.supervisor.deployment())!;
  const { file, deathOf } = deployment;
  const driver = new FlowDriver(graph, flags.group, { file, emit, deathOf });
  if (!launch && flags.group === undefined && file.groups.length > 0) {
    const hint = 'run the same command on each host with --group NAME, or use `capdag launch`';
    throw usage(
      'every group of a flow runs its module, and this one does not say which it is',
      hint,
    );
  }
  deployment.driver = driver;
  await launch?.();
  await deployment.launched;
  return driver;
}

/** Runs a group that is not the driver: it serves one run, and ends with that run's verdict. */
export async function follow(
  module: string,
  words: string[],
  session: CommandSession,
): Promise<Verdict> {
  const { flags } = session;
  const { emit } = session.supervisor;
  session.interrupts.mayStop = false;
  const scope = new Scope(session.supervisor.scope);
  const orphaned = (): void => scope.fail(peerLost('its launcher has gone'));
  const { file } = flags.attached
    ? await readBootstrap(process.stdin, flags.deploy!, orphaned)
    : (await session.supervisor.deployment())!;
  const group = fixedGroup(file, flags.group ?? '');
  const { graph, workerModule } = await (flags.attached
    ? loadLaunched(module, words, session, file, group)
    : loadFlow(module, words, session));
  const onReady = (): void => session.printer.printAlways([`Serving ${titleOf(group)}`]);
  const options = { runtime: flags.runtime ?? 'async', scope, workerModule };
  const flushed = (): Promise<void> => session.stdio.stdout.flushed();
  return new Follower(graph, group, { file, emit, onReady }, options, flushed).follow();
}

/** Loads the module silently, since the launcher has already shown what it prints as it loads. */
async function loadLaunched(
  module: string,
  words: string[],
  session: CommandSession,
  file: DeployFile,
  group: FixedGroup,
): Promise<LoadedFlow> {
  dieWithLauncher();
  const refuseStdin = withholdStdin();
  const flow = await loadFlow(module, words, session, { isSilent: true });
  const placement = place(flow.graph, file);
  if (flow.graph.nodes.some((node) => isSource(node) && placement[node.id] === group))
    refuseStdin();
  return flow;
}
