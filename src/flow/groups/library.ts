import { DeployFile } from '../../deploy/deploy-file.js';
import { peerLost } from '../../deploy/peers.js';
import { COMPLETED, failedWith } from '../../events/verdict.js';
import { ignore } from '../../async/waiting.js';
import { toFailure } from '../../events/failure.js';
import type { Site } from '../engine/site.js';
import { miswired } from '../errors.js';
import type { PerformOptions } from '../perform.js';
import type { WiredGraph } from '../wiring/graph.js';
import { Driver } from './drive.js';
import { Follower } from './follow.js';
import { fixedGroup } from './placement.js';

/** `run` with `deploy` and `group`: the file's first group drives, and the others follow. */
export async function performAsGroup(
  graph: WiredGraph,
  setting: PerformOptions,
  deploy: string | undefined,
  name: string | undefined,
): Promise<Site> {
  if (deploy === undefined || name === undefined) {
    throw miswired('run', 'was given only one of `deploy` and `group`', 'give both');
  }
  const file = new DeployFile(deploy);
  const group = fixedGroup(file, name);
  if (group !== file.groups[0]) {
    const follower = new Follower(graph, group, { file, emit: ignore, onReady: ignore }, setting);
    const { outcome, failure } = await follower.follow();
    const { site } = follower;
    if (site?.failures.some((each) => 'node' in each)) return site;
    if (failure || !site || site.scope.reason) throw failure ?? peerLost(`the run was ${outcome}`);
    return site;
  }
  const driver = new Driver(graph, name, { file, emit: ignore });
  try {
    const site = await driver.perform(setting);
    const failure = site.failures[0] ?? site.scope.reason;
    await driver.close(failure ? failedWith(failure) : COMPLETED);
    return site;
  } catch (thrown) {
    await driver.close(failedWith(toFailure(thrown)));
    throw thrown;
  }
}
