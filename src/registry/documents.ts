import { isCancellation } from '../async/scope.js';
import { DefinitionError } from '../caps/errors.js';
import { Failure, toFailure } from '../events/failure.js';

/** For the manifest of a registry or a fabric. */
export const MAX_MANIFEST_BYTES = 1 << 24;
/** For a definition, a file of signatures or a lock. */
export const MAX_DOCUMENT_BYTES = 1 << 22;

export function registryFailure(kind: string, message: string, hint?: string): Failure {
  return new Failure({ kind, class: 'environment', message, hint });
}

/** Gives the failure of `work` this kind, and keeps its own as the finer one. */
export async function failingAs<T>(
  kind: 'CartridgeDownloadFailed' | 'FabricRegistryError',
  work: Promise<T>,
): Promise<T> {
  try {
    return await work;
  } catch (thrown) {
    const failure = toFailure(thrown);
    if (isCancellation(failure) || failure.finerKind !== undefined) throw failure;
    throw failure.with({ kind, finerKind: failure.kind });
  }
}

export function readJson<T>(name: string, bytes: Buffer, read: (json: unknown) => T): T {
  return inDocument(name, () => read(JSON.parse(new TextDecoder().decode(bytes))));
}

/** Runs `read`, and reports its syntax and shape errors as faults of the document `name`. */
export function inDocument<T>(name: string, read: () => T): T {
  try {
    return read();
  } catch (thrown) {
    if (!(thrown instanceof SyntaxError || thrown instanceof DefinitionError)) throw thrown;
    const problem = thrown instanceof SyntaxError ? 'JSON' : 'valid';
    throw registryFailure('InvalidDocument', `${name} is not ${problem}: ${thrown.message}`);
  }
}

export function jsonText(value: unknown): string {
  return `${JSON.stringify(value, undefined, 2)}\n`;
}

/** A record's own value: its keys come from outside, and may be `constructor`. */
export function ownValue<T>(record: Readonly<Record<string, T>>, key: string): T | undefined {
  return Object.hasOwn(record, key) ? record[key] : undefined;
}
