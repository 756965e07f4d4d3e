import { toFailure } from '../events/failure.js';
import type { ResultUnit } from '../plan/plan.js';
import { Item } from '../values/item.js';
import { streamOf, type Value } from '../values/value.js';
import type { Batch } from './batch.js';
import { sourceOfNode } from './sources.js';
import { type ResultOrigin, TerminalOutput } from './terminal-output.js';

/** Hands one row's value of an output to whoever writes results. No policy passes over its failure. */
export async function runResult(
  { output, read, nameReads }: ResultUnit,
  batch: Batch,
  row = 0,
): Promise<void> {
  const { context } = batch;
  const value = context.gates.isSkipped(read.node)
    ? undefined
    : (batch.valueOf(read, row) as Value | undefined);
  const named = nameReads.map((each) => [each.node, batch.valueOf(each, row)] as const);
  const origin: ResultOrigin = {
    file: batch.fileOf(row),
    source: sourceOfNode(batch, read, row),
    index: batch.mapContext?.items.indexOf(row) ?? 0,
    address: batch.addressOf(row),
    nodes: new Map(named.flatMap(([node, item]) => (item instanceof Item ? [[node, item]] : []))),
  };
  if (value === undefined) {
    try {
      context.options.onAbsent?.(output, origin);
    } catch (thrown) {
      context.scope.fail(toFailure(thrown));
      throw thrown;
    }
    return output.perFile || output.inParts ? undefined : context.notProduced(output);
  }
  const stream = streamOf(value);
  stream.holdBack?.(true);
  const delivery = new TerminalOutput(output, origin, stream, context.scope, (failure) =>
    context.dropResult(output, failure.with({ input: batch.inputOf(row) ?? failure.input })),
  );
  const { writeOutput } = context.options;
  try {
    if (writeOutput !== undefined) await writeOutput(delivery);
    else context.collected(output, await delivery.collect(), origin.address[0] ?? 0);
  } catch (thrown) {
    context.scope.fail(toFailure(thrown, `cannot write the output ${output.name}`));
    throw thrown;
  } finally {
    delivery.close();
  }
}
