import { titleOf } from '../../deploy/groups.js';
import { readBriefing } from '../../deploy/launch/briefing.js';
import { peerLost } from '../../deploy/peers.js';
import type { Verdict } from '../../events/command-events.js';
import { usage } from '../../events/failure.js';
import { Driver } from '../../flow/groups/drive.js';
import { Follower } from '../../flow/groups/follow.js';
import { fixedGroups } from '../../flow/groups/placement.js';
import type { WiredGraph } from '../../flow/wiring/graph.js';
import { Scope } from '../../stream/scope.js';
import type { Session } from '../session.js';
import { loadFlow } from './load.js';

/** The first group drives, or else `launch` does. */
export async function driverFor(
  graph: WiredGraph,
  session: Session,
  launch?: () => Promise<void>,
): Promise<Driver> {
  const { flags, onEvent } = session.context;
  const deployment = (await session.context.deployment())!;
  const driver = new Driver(graph, deployment.file, flags.group, onEvent);
  if (!launch && flags.group === undefined && deployment.file.groups.length > 0) {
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

/** Any other group serves that one run, and ends with its verdict. */
export async function follow(module: string, words: string[], session: Session): Promise<Verdict> {
  const { flags, onEvent: tell, stdout } = session.context;
  session.interrupts.firstSignal = 'abort';
  const scope = new Scope(session.context.scope);
  const orphaned = (): void => scope.fail(peerLost('its launcher has gone'));
  const { file } = flags.attached
    ? await readBriefing(process.stdin, flags.deploy!, orphaned)
    : (await session.context.deployment())!;
  const named = file.group(flags.group ?? '');
  const group = fixedGroups(file).find((each) => each === named)!;
  const { graph, origin } = await loadFlow(module, words, session);
  const onReady = (): void => session.voice.insist([`Serving ${titleOf(group)}`]);
  const setting = { runtime: flags.runtime ?? 'async', scope, origin };
  return new Follower(graph, group, { file, tell, onReady }, setting, () =>
    stdout.flushed(),
  ).follow();
}
