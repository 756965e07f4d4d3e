import type { Verdict } from '../events/verdict.js';
import { Scope } from '../async/scope.js';
import { ignore } from '../async/waiting.js';
import type { DeployFile } from './deploy-file.js';
import type { Group } from './groups.js';
import { kindOf } from './site.js';

/** Enough for groups that were started with their driver. Its own error waits this long for others. */
const GRACE_MS = 3000;

/** Gives the verdict to groups that wait for a run which ended before it had joined them. */
export async function dismiss(
  groups: readonly Group[],
  file: DeployFile,
  verdict: Verdict,
): Promise<void> {
  const connectMs = verdict.outcome === 'aborted' ? 0 : Math.min(GRACE_MS, file.connectMs);
  const parting = { file, scope: new Scope(), emit: ignore, connectMs };
  await Promise.allSettled(
    groups.map(async (group) => (await kindOf(group)).dismiss(group, parting, verdict)),
  );
}
