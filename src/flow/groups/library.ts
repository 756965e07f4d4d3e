import { DeployFile } from '../../deploy/deploy-file.js';
import { peerLost } from '../../deploy/peers.js';
import { COMPLETED, failedWith } from '../../events/verdict.js';
import { ignore } from '../../async/waiting.js';
import { toFailure } from '../../events/failure.js';
import type { Partition } from '../engine/partition.js';
import { miswired } from '../errors.js';
import type { ExecutionOptions } from '../run-partition.js';
import type { WiredGraph } from '../wiring/graph.js';
import { FlowDriver } from './drive.js';
import { Follower } from './follow.js';
import { fixedGroup } from './placement.js';

/** `run` with `deploy` and `group`: the file's first group drives, and the others follow. */
export async function runAsGroup(
  graph: WiredGraph,
  options: ExecutionOptions,
  deploy: string | undefined,
  name: string | undefined,
): Promise<Partition> {
  if (deploy === undefined || name === undefined) {
    throw miswired('run', 'was given only one of `deploy` and `group`', 'give both');
  }
  const file = new DeployFile(deploy);
  const group = fixedGroup(file, name);
  if (group !== file.groups[0]) {
    const follower = new Follower(graph, group, { file, emit: ignore, onReady: ignore }, options);
    const { outcome, failure } = await follower.follow();
    const { partition } = follower;
    if (partition?.failures.some((each) => 'node' in each)) return partition;
    if (failure || !partition || partition.scope.reason)
      throw failure ?? peerLost(`the run was ${outcome}`);
    return partition;
  }
  const driver = new FlowDriver(graph, name, { file, emit: ignore });
  try {
    const partition = await driver.run(options);
    const failure = partition.failures[0] ?? partition.scope.reason;
    await driver.close(failure ? failedWith(failure) : COMPLETED);
    return partition;
  } catch (thrown) {
    await driver.close(failedWith(toFailure(thrown)));
    throw thrown;
  }
}
