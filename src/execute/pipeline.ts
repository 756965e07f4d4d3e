import { toFailure } from '../events/failure.js';
import type { Seat } from '../relay/seat.js';
import type { Clock } from '../stream/clock.js';
import { Scope } from '../stream/scope.js';
import { type Journey, Leg } from './leg.js';
import type { Stretch } from './route.js';
import { type ChainCall, type ChainRun, RunFailure, type RunOutcome } from './runtime.js';

/** One run of a chain as open requests, each reading the main output of the one before it. */
export async function runPipeline(
  call: ChainCall,
  run: ChainRun,
  stretches: readonly Stretch[],
  seats: readonly Seat[],
  clock: Clock,
): Promise<RunOutcome> {
  const scope = new Scope(call.scope);
  const journey: Journey = { call, run, scope, clock, outputs: [], blamed: 0 };
  const legs = openLegs(journey, stretches, seats);
  try {
    await scope.join();
    return journey.outputs;
  } catch (thrown) {
    for (const output of journey.outputs) output?.release();
    call.scope.throwIfCancelled();
    return new RunFailure(toFailure(thrown), journey.blamed);
  } finally {
    for (const seat of seats) seat.release();
    for (const { hop } of legs) hop?.close();
  }
}

function openLegs(journey: Journey, stretches: readonly Stretch[], seats: readonly Seat[]): Leg[] {
  const legs: Leg[] = [];
  try {
    for (const stretch of stretches) {
      journey.scope.throwIfCancelled();
      const input = legs.at(-1)?.hop ?? journey.run.main;
      const leg = new Leg(journey, stretch, seats[legs.length] as Seat, input);
      legs.push(leg);
      leg.start();
    }
  } catch (thrown) {
    journey.scope.fail(thrown);
  }
  return legs;
}
