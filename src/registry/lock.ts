import { readFileSync } from 'node:fs';

import * as v from 'valibot';

import { CapUrn } from '../caps/cap-urn.js';
import { DefinitionError } from '../caps/errors.js';
import { readShape, within } from '../caps/shape.js';
import { Failure, toFailure } from '../events/failure.js';
import { exclusively } from '../io/lock.js';
import { statIfExists, realPath } from '../io/paths.js';
import type { FolderGuard } from '../values/spool-folder.js';
import { utf16Of } from '../values/text-start.js';
import { buildsShape } from './builds.js';
import { inDocument, jsonText, MAX_DOCUMENT_BYTES } from './documents.js';
import { writeAtomically } from '../io/write-atomically.js';
import { CHANNELS } from './settings.js';
import { requireFolderNames } from './install-paths.js';

const FORMAT = 1;

const pinShape = v.strictObject({
  version: v.string(),
  channel: v.picklist(CHANNELS),
  builds: buildsShape,
  /** The URN of its cap for each name, or other URN, that stands for one. */
  caps: v.record(v.string(), v.string()),
});
const lockShape = v.strictObject({
  format: v.number(),
  cartridges: v.record(v.string(), pinShape),
});

export type Pin = v.InferOutput<typeof pinShape>;
export type Pins = Map<string, Pin>;

/** A project's `capdag.lock`, which all the machines of its folder share. */
export class LockFile {
  pins: Pins;

  constructor(readonly path: string) {
    this.pins = this.read();
  }

  get exists(): boolean {
    return statIfExists(this.path) !== undefined;
  }

  /** Has `change` alter the pins as they are on disk now, so that no other run's are lost. */
  async update(guard: FolderGuard, change: (pins: Pins) => void): Promise<void> {
    const path = realPath(this.path);
    await exclusively(path, guard, () => {
      const pins = this.read();
      const before = textOf(pins);
      change(pins);
      if (textOf(pins) !== before) writeAtomically(path, textOf(pins));
      this.pins = pins;
    });
  }

  private read(): Pins {
    try {
      const stats = statIfExists(this.path);
      if (stats === undefined) return new Map();
      return inDocument(this.path, () => {
        if (!stats.isFile() || stats.size > MAX_DOCUMENT_BYTES) {
          const limit = MAX_DOCUMENT_BYTES >> 20;
          throw new DefinitionError(`it must be a file of at most ${limit} MiB`);
        }
        const bytes = readFileSync(this.path);
        return pinsIn(new TextDecoder(utf16Of(bytes)).decode(bytes));
      });
    } catch (thrown) {
      if (!(thrown instanceof Failure)) throw toFailure(thrown, `cannot read ${this.path}`);
      const hint = 'restore it from version control, or remove it to pin afresh';
      throw thrown.with({ kind: 'InvalidLock', class: 'input', hint });
    }
  }
}

function pinsIn(text: string): Pins {
  if (/^<{7} /m.test(text)) throw new DefinitionError('it has the marks of a merge conflict');
  const json: unknown = JSON.parse(text);
  const { format } = readShape(v.object({ format: v.number() }), json);
  if (format !== FORMAT) {
    throw new DefinitionError(`its format is ${format}, and this capdag reads format ${FORMAT}`);
  }
  const pins = new Map(Object.entries(readShape(lockShape, json).cartridges));
  for (const [name, { version, caps }] of pins) {
    requireFolderNames(name, version);
    for (const urn of Object.values(caps)) within(`\`${name}.caps\``, () => CapUrn.parse(urn));
  }
  return pins;
}

/** Sorted throughout, so that the same pins are the same bytes. */
function textOf(pins: Pins): string {
  const entries = [...pins].map(([name, { version, channel, builds, caps }]) => {
    const pin = { version, channel, builds: sorted(builds), caps: sorted(caps) };
    return [name, pin] as const;
  });
  return jsonText({ format: FORMAT, cartridges: sorted(Object.fromEntries(entries)) });
}

function sorted<T>(record: Readonly<Record<string, T>>): Record<string, T> {
  return Object.fromEntries(Object.entries(record).sort(([a], [b]) => (a < b ? -1 : 1)));
}
