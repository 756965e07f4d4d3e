import { Failure, type FailureFacts } from '../events/failure.js';
import { failureOf } from '../sdk/errors.js';

/** A graph that cannot run. The fix is in the message, which may be all that a caller prints. */
export function miswired(node: string, problem: string, fix: string): Failure {
  const message = `\`${node}\` ${problem}. Fix: ${fix}`;
  return new Failure({ kind: 'InvalidGraph', code: 'INVALID_GRAPH', message });
}

export interface FailedNode {
  readonly name: string;
  /** Its number in its farm, if it is in one. */
  readonly worker?: number | undefined;
}

/** One of the errors of a run. `cause` is what the node threw. */
export class NodeFailure extends Failure {
  readonly node: string;
  readonly worker: number | undefined;

  constructor({ name, worker }: FailedNode, facts: FailureFacts) {
    super({ ...facts, step: name });
    this.node = name;
    this.worker = worker;
  }
}

export function thrownBy(node: FailedNode, thrown: unknown): NodeFailure {
  const failure = failureOf(thrown);
  const kind = thrown instanceof Failure ? thrown.kind : 'NodeFailed';
  return new NodeFailure(node, { ...failure, kind, message: failure.message, cause: thrown });
}

/** A node has used the library wrongly. */
export function misuse(kind: string, message: string, hint: string): Failure {
  return new Failure({ kind, class: 'user', message, hint });
}

export function withFix({ message, hint }: Failure): string {
  return hint === undefined ? message : `${message}. Fix: ${hint}`;
}

/** What `run` rejects with. */
export function aggregate(failures: readonly Failure[]): AggregateError {
  const lines = failures.map((failure) => {
    const { node, worker } = failure as Partial<NodeFailure>;
    const who = worker === undefined ? `node ${node}: ` : `node ${node} (worker ${worker}): `;
    return (node === undefined ? '' : who) + withFix(failure);
  });
  return new AggregateError(failures, lines.join('\n'));
}
