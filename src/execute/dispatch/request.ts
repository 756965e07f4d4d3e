import { Scope, UNWANTED } from '../../async/scope.js';
import { isJob, wantsSource } from '../../caps/cap.js';
import { Failure } from '../../events/failure.js';
import type { FusedGroup } from '../../plan/execution.js';
import type { Step } from '../../plan/machine.js';
import { Invocation } from '../../relay/invocation.js';
import type { Lease } from '../../relay/lease.js';
import { Column, isInMemory } from '../../values/column.js';
import { Item, type Source } from '../../values/item.js';
import type { RequestMeta } from '../../wire/extension-meta.js';
import type { ChainCall, RowInputs } from '../runtime.js';
import { wiringHead } from './wiring.js';

/* What all requests for a fused group have in common, however they are encoded. */

/** An argument below this share of the memory limit costs less to send again than to keep in the cartridge. */
const SHARED_FRACTION_OF_MEMORY_LIMIT = 1 / 4;

/** Some rows of a call, on their way to a fused group. */
export interface RequestRows {
  readonly rows: readonly number[];
  /** What the group before has given them, or the call's inputs once their files are read. */
  readonly input?: Column | undefined;
  /** The arguments that differ from row to row, once their files are read. */
  readonly varying?: readonly Column[] | undefined;
}

export function slicePart(part: RequestRows, from: number, to: number): RequestRows {
  const { rows, input, varying } = part;
  if (from === 0 && to >= rows.length) return part;
  const slice = (column: Column): Column => column.slice(from, to);
  return { rows: rows.slice(from, to), input: input && slice(input), varying: varying?.map(slice) };
}

/** How the rows of a request end, each by its position in the request. */
export interface Settlement {
  /** It takes over the columns, one for each target of the request's last step. */
  succeeded(positions: readonly number[], outputs: readonly Column[]): void;
  failed(from: number, to: number, failure: RequestFailure): void;
  /** The first call has started. */
  readonly started?: (() => void) | undefined;
}

export interface RequestFailure {
  readonly failure: Failure;
  /** The position in its chain of the step that failed. */
  readonly position: number;
  /** The request failed as a whole, and nothing that its rows read or made has been used up. */
  readonly mayRerun?: boolean;
}

/** The meta of a request, or `undefined` if it uses no extension. */
export function metaOf(
  call: ChainCall,
  group: FusedGroup,
  rows: readonly number[],
  more: RequestMeta = {},
): RequestMeta | undefined {
  const then = call.meters.slice(group.from + 1, group.to).map(({ identity }) => identity.urn);
  const isWanted =
    call.plan.sources &&
    call.meters.slice(group.from, group.to).some(({ step }) => wantsSource(step.cap));
  const sources = isWanted ? pathsOf(rows.map((row) => call.sourceOf(row))) : undefined;
  const meta = {
    ...(then.length > 0 && { then }),
    ...(sources && { sources }),
    ...wiringHead(call, group),
    ...more,
  };
  return Object.keys(meta).length > 0 ? meta : undefined;
}

function pathsOf(sources: readonly (Source | undefined)[]): (string | null)[] {
  const paths = sources.map((source) => (source && source.path !== '-' ? source.path : null));
  return paths.every((path) => path === paths[0]) ? paths.slice(0, 1) : paths;
}

/**
 * Sends each large argument that the process does not have yet. Returns the arguments, with a
 * reference in place of each large one.
 */
export function withSharing(
  args: RowInputs['args'],
  { inputs }: ChainCall,
  groups: readonly FusedGroup[],
  leases: readonly Lease[],
): RowInputs['args'] | Promise<RowInputs['args']> {
  const sending: Promise<unknown>[] = [];
  const replaced = [...args];
  groups.forEach(({ from, to }, at) => {
    const { connection, cap } = leases[at]!;
    const { link, folder } = connection.session;
    for (
      let position = from;
      position < to && link.protocol.extensions.has('sharing');
      position++
    ) {
      for (const [arg, value] of args[position]!) {
        const isLarge =
          !isInMemory(value) || value.weight > folder.memoryLimit * SHARED_FRACTION_OF_MEMORY_LIMIT;
        const lifetime = isLarge && arg !== cap.mainArg ? inputs.lifetimeOf(value) : undefined;
        if (lifetime === undefined) continue;
        const replace = (name: Item): unknown =>
          (replaced[position] = new Map(replaced[position]).set(arg, name));
        sending.push(connection.shared.share(value, cap, lifetime).then(replace));
      }
    }
  });
  return sending.length === 0 ? args : Promise.all(sending).then(() => replaced);
}

/** The arguments of a fused request or a batch, which all come before its input. */
export async function sendArguments(
  { input }: Invocation,
  args: RowInputs['args'],
  { from, to }: FusedGroup,
): Promise<void> {
  for (const [stage, values] of args.slice(from, to).entries()) {
    for (const [arg, value] of values) await input.send(arg.label.toString(), value, { stage });
  }
}

/**
 * Cancels a request with its scope. A job that has all of its input is left to finish if its result
 * is merely unwanted, as above a `take` that has enough: killing it could leave its effects half made.
 */
export function cancelWith(
  scope: Scope,
  invocation: Invocation,
  { meters, runScope }: ChainCall,
  hasWholeInput: boolean,
): void {
  const { request, lifetime } = invocation;
  const cancel = (reason: Failure): void => request.cancel(reason);
  scope.onCancel((reason) => {
    const mayFinish = reason === UNWANTED && hasWholeInput && isJob(meters.at(-1)!.step.cap);
    if (!mayFinish) return cancel(reason);
    // A batch then begins no further call.
    request.closeFeeds();
    lifetime.onCancel(runScope.onCancel(cancel));
  });
}

export function amongFused(failure: Failure, last: Step): Failure {
  const note = `it is fused with the steps up to ${last.name}; any of them may be at fault`;
  return failure.with({ context: [...failure.context, note] });
}

/** The process has ended, so every call that it held has failed, whichever was at fault. */
export function isDeath({ code }: Failure): boolean {
  return code === 'CARTRIDGE_DIED' || code === 'CARTRIDGE_UNHEALTHY';
}
