import type { Call } from 'capdag/sdk';

/** Emits what one piece of input gave, which is bounded. Await it to keep to the reader's pace. */
export function emitAll(call: Call, values: readonly unknown[]): Promise<void> | undefined {
  let pause: Promise<void> | undefined;
  for (const value of values) pause = call.emit(value);
  return pause;
}

/** Emits any number of values, no faster than they are read. */
export async function emitPaced<Value>(
  call: Call,
  values: Iterable<Value>,
  convert: (value: Value) => unknown = (value) => value,
): Promise<void> {
  for (const value of values) {
    const pause = call.emit(convert(value));
    if (pause === undefined) continue;
    await pause;
    call.signal.throwIfAborted();
  }
}
