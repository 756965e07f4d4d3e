import { type Failure, toFailure } from '../../events/failure.js';
import type { Lease } from '../../relay/lease.js';
import type { Argument } from '../../relay/request-input.js';
import { Column } from '../../values/column.js';
import { Stored } from '../../values/disk.js';
import { Item } from '../../values/item.js';
import type { WholeValue } from '../../values/value.js';
import type { ChainCall } from '../runtime.js';
import type { RequestMeter } from './request-meter.js';
import type { RequestRows } from './request.js';

/* How a user's files go to a cartridge: by their paths, or as values of a batch. */

export function isSmallFile(value: unknown): value is Item & { content: Stored } {
  return (
    value instanceof Item &&
    value.content instanceof Stored &&
    value.content.smallSize !== undefined
  );
}

/** The commands of the run's own project are given a user's file by its path, and copy it only if they must. */
export function pathFor(
  { connection, cap }: Lease,
  input: Argument | undefined,
): string | undefined {
  if (
    !connection.provider.readsFiles ||
    cap.metadata.input_file !== 'wanted' ||
    !(input instanceof Item)
  )
    return undefined;
  const { content } = input;
  const isUsersFile = content instanceof Stored && content.size === undefined;
  return isUsersFile && typeof content.file.path === 'string' ? content.file.path : undefined;
}

/** What is sent in place of a file that goes by its path. The file still counts as the step's input. */
export function withoutContent({ meta, content }: Item, meter: RequestMeter): Item {
  meter.of(0).moved(0, (content as Stored).listedSize ?? 0, 0);
  return new Item('', 0, undefined, meta);
}

/** The inputs of a batch as they are sent, and the paths of those that go by their paths. */
export function filesByPath(
  inputs: Column,
  lease: Lease,
  meter: RequestMeter,
): { column: Column; inputFiles?: (string | null)[] } {
  const inputFiles = inputs.flat ? [] : inputs.values.map((value) => pathFor(lease, value) ?? null);
  if (inputFiles.every((path) => path === null)) return { column: inputs };
  const sent = inputs.values.map((value, at) =>
    inputFiles[at] === null ? value : withoutContent(value as Item, meter),
  );
  return { column: Column.of(sent), inputFiles };
}

/**
 * Reads the small files among the inputs and arguments of a batch before it is sent, so that one
 * that cannot be read fails alone. Returns the rows that are left, whose values stay the call's.
 */
export function withFilesRead(
  { inputs, chain }: ChainCall,
  rows: readonly number[],
  lease: Lease,
  fail: (row: number, failure: Failure) => void,
): RequestRows {
  const given = [chain.steps[0].step.cap.mainArg!, ...inputs.varying].map((arg) =>
    inputs.column(arg, rows),
  );
  if (given.every(({ flat }) => flat)) return { rows };
  const failed = new Set<number>();
  const read = (value: WholeValue | undefined, at: number): WholeValue | undefined => {
    if (!isSmallFile(value) || failed.has(at)) return value;
    try {
      return new Item(value.content.load(), value.place, value.source, value.meta);
    } catch (thrown) {
      failed.add(at);
      fail(rows[at]!, toFailure(thrown));
    }
  };
  const columns = given.map(({ values }, each) =>
    values.map((value, at) => (each === 0 && pathFor(lease, value) ? value : read(value, at))),
  );
  const isLeft = (_: unknown, at: number): boolean => !failed.has(at);
  const [input, ...varying] = columns.map((values) => Column.of(values.filter(isLeft)));
  return { rows: rows.filter(isLeft), input, varying };
}
