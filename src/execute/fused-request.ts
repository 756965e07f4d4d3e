import type { Invocation } from '../relay/invocation.js';
import type { Pack } from '../stream/pack.js';
import type { Value } from '../stream/value.js';
import type { FusedHead } from '../wire/runs.js';
import type { Stretch } from './route.js';
import type { ChainCall, ChainRun } from './runtime.js';
import { wiringHead } from './wiring.js';

/* What a request for a batch of runs and one for fused steps have in common. */

export function fusedHead(call: ChainCall, stretch: Stretch): FusedHead {
  const then = call.meters.slice(stretch.from + 1, stretch.to).map(({ identity }) => identity.urn);
  return { then, ...wiringHead(call, stretch) };
}

/** Sends every step's arguments, and then the first one's input. */
export async function sendStages(
  invocation: Invocation,
  args: ChainRun['args'],
  { from, to }: Stretch,
  input: Value | Pack,
): Promise<void> {
  for (const [stage, values] of args.slice(from, to).entries()) {
    for (const [arg, value] of values) {
      await invocation.input.send(arg.label.toString(), value, { stage });
    }
  }
  await invocation.input.send(invocation.cap.urn.in.toString(), input);
}
