import type { Verdict } from '../events/verdict.js';
import { Scope } from '../async/scope.js';
import { ignore } from '../async/waiting.js';
import type { DeployFile } from './deploy-file.js';
import type { Group } from './groups.js';
import type {
  JoinOptions,
  DismissOptions,
  ServeOptions,
  GroupConnection,
  GroupContext,
  WorkerStatus,
} from './connection.js';

/** The driver's side and the serving side of one kind of group. */
interface GroupKind<G extends Group = Group> {
  /** Rejects with `PeerLost` if the group does not come in time. */
  join(group: G, options: JoinOptions): Promise<GroupConnection>;
  /** Gives the verdict to a group that the run has not joined. */
  dismiss(group: G, options: DismissOptions, verdict: Verdict): Promise<void>;
  /** Asks once, and rejects if the group is missing. Only a fleet has workers to list. */
  status(group: G, context: GroupContext): Promise<WorkerStatus[]>;
  /** With `once`, resolves with that run's verdict. Otherwise serves until it is cancelled. */
  serve(group: G, options: ServeOptions): Promise<Verdict | undefined>;
}

/** Loads only the code of the group's kind, so that a fixed group does not load the NATS client. */
export async function kindOf({ kind }: Group): Promise<GroupKind> {
  return kind === 'fixed'
    ? { ...(await import('./fixed/join.js')), ...(await import('./fixed/serve.js')) }
    : {
        ...(await import('./fleet/join.js')),
        ...(await import('./fleet/serve.js')),
        ...(await import('./fleet/status.js')),
      };
}

/** Long enough for groups started with their driver. The driver's own error is delayed by this. */
const GRACE_MS = 3000;

/** Gives the verdict to groups that wait for a run which ended before it had joined them. */
export async function dismiss(
  groups: readonly Group[],
  file: DeployFile,
  verdict: Verdict,
): Promise<void> {
  const connectMs = verdict.outcome === 'aborted' ? 0 : Math.min(GRACE_MS, file.connectMs);
  const options = { file, scope: new Scope(), emit: ignore, connectMs };
  await Promise.allSettled(
    groups.map(async (group) => (await kindOf(group)).dismiss(group, options, verdict)),
  );
}
