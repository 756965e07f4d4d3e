import type { Invocation } from '../relay/invocation.js';
import type { Flow } from '../stream/flow.js';
import { flowOf } from '../stream/value.js';
import type { FusedHead } from '../wire/runs.js';
import type { Stretch } from './route.js';
import type { ChainCall, ChainRun } from './runtime.js';
import { wiringHead } from './wiring.js';

/* What a request for a batch of runs and one for fused steps have in common. */

export function fusedHead(call: ChainCall, { from, to }: Stretch): FusedHead {
  const then = call.meters.slice(from + 1, to).map(({ identity }) => identity.urn);
  return { then, ...wiringHead(call, from, to) };
}

/** Sends every step's arguments, and then the first one's input. */
export async function sendStages(
  invocation: Invocation,
  { args }: ChainRun,
  { from, to }: Stretch,
  input: Flow,
): Promise<void> {
  for (const [stage, values] of args.slice(from, to).entries()) {
    for (const [arg, value] of values) {
      const flow = flowOf(value);
      await invocation.send(arg.label.toString(), { ...flow, meta: { ...flow.meta, stage } });
    }
  }
  await invocation.send(invocation.cap.urn.in.toString(), input);
}
