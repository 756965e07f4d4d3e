import { resolve } from 'node:path';

import { deferred, ignore } from '../async/waiting.js';
import type { CommandEvent } from '../events/command-events.js';
import type { Emit } from '../events/events.js';
import type { Verdict } from '../events/verdict.js';
import { OutputStream } from '../io/output-stream.js';
import { type PlanJson, planJson } from '../plan/json.js';
import type { MachinePlan } from '../plan/plan.js';
import { EventQueue, type QueuedEvent } from './event-queue.js';
import { execute, type ResultValue, type RunHooks } from './execute.js';
import { prepare } from './prepare.js';
import { checkSpec, type RunSpec } from './spec.js';
import { Supervisor } from './supervisor.js';

export interface Run {
  /** Its id in the history. Ids sort by the time at which their runs were started. */
  readonly id: string;
  /** Undefined if the run ends before it has a plan. */
  readonly plan: Promise<PlanJson | undefined>;
  /** The events since the run started, even if reading begins later. They end with the run. */
  readonly events: AsyncIterable<QueuedEvent>;
  /** Closes the feeds, and finishes what has come in. A run that has none goes on. */
  readonly stop: () => void;
  /** Cancels the steps, and discards the results that are unfinished. */
  readonly abort: () => void;
  /** Resolves once the run has cleaned up. It does not reject when the run fails. */
  readonly done: Promise<RunResult>;
}

export interface RunResult extends Verdict {
  /** By output, the absolute paths of the run's first 100,000 result files. */
  readonly paths: Readonly<Record<string, string[]>>;
  /** By output, its one value or its items, if the spec has neither `output` nor `stdout`. */
  readonly values: Readonly<Record<string, ResultValue[]>>;
}

/** An endless feed may make files without end. */
const MAX_PATHS = 100_000;

/** Starts a machine. It throws only if the spec has a wrong key, or a value of a wrong type. */
export function startRun(spec: RunSpec): Run;
/** @internal The command passes its own supervisor, and gets the events from that. */
export function startRun(spec: RunSpec, hooks: RunHooks, supervisor: Supervisor): Run;
export function startRun(given: RunSpec, hooks?: RunHooks, commandSupervisor?: Supervisor): Run {
  const isCommand = commandSupervisor instanceof Supervisor;
  if (!isCommand) checkSpec(given);
  const spec = { ...given };
  const events = new EventQueue();
  const [paths, values] = [new Map<string, string[]>(), new Map<string, ResultValue[]>()];
  const supervisor = isCommand ? commandSupervisor : supervisorFor(spec, events, paths);
  const own: RunHooks = isCommand ? hooks! : { eventBacklog: () => events.backlog() };
  const planned = deferred<MachinePlan | undefined>();
  let json: Run['plan'] | undefined;
  let isOver = false;

  async function work(): Promise<Verdict> {
    const prepared = await prepare(spec, supervisor, own);
    planned.resolve(prepared.plan);
    return execute(prepared, supervisor, own, values);
  }

  async function finish(): Promise<RunResult> {
    const verdict = await supervisor
      .run(() => work().catch(own.rethrow))
      .finally(async () => {
        isOver = true;
        if (typeof spec.stdin === 'object') spec.stdin.destroy();
        if (!isCommand) await supervisor.release();
        planned.resolve(undefined);
        events.close();
      });
    return { ...verdict, paths: Object.fromEntries(paths), values: Object.fromEntries(values) };
  }

  return {
    id: supervisor.id,
    // Built on demand, since it is as large as the machine.
    get plan() {
      return (json ??= planned.promise.then((plan) => plan && planJson(plan)));
    },
    events,
    stop: () => void (isOver || supervisor.stop()),
    abort: () => void (isOver || supervisor.abort()),
    done: finish(),
  };
}

function supervisorFor(
  spec: RunSpec,
  events: EventQueue,
  paths: Map<string, string[]>,
): Supervisor {
  const { stdin, keepGoing, deploy, history } = spec;
  let count = 0;
  const onEvent: Emit<CommandEvent> = (event) => {
    events.push(event);
    if (event.type !== 'published' || ++count > MAX_PATHS) return;
    if (!paths.has(event.output)) paths.set(event.output, []);
    paths.get(event.output)!.push(resolve(event.path));
  };
  const stdout = spec.stdout && OutputStream.of(spec.stdout);
  // An error that comes before the stream is read would otherwise end the process.
  if (typeof stdin === 'object') stdin.on('error', ignore);
  return new Supervisor({ onEvent, stdout, keepGoing, deploy, history, purpose: 'run' });
}
