import { join } from 'node:path';

import type { Cap } from '../../caps/cap.js';
import type { Manifest } from '../../caps/manifest.js';
import type { MediaDefinition } from '../../caps/media.js';
import type { MediaUrn } from '../../caps/media-urn.js';
import { typeOfExtension } from '../../caps/shorthand.js';
import { IDENTITY } from '../../plan/builtins.js';
import { jsonText, readJson, ownValue } from '../documents.js';
import { definitionPath, FabricIndex, indexPath, type DefinitionKind } from '../fabric-index.js';
import { writeAtomically } from '../../io/write-atomically.js';
import { bytesAt } from './layout.js';

/** Adds to a fabric that is a folder. A change is a new version; the old ones stay as they are. */
export class FabricWriter {
  private readonly index: FabricIndex['json'];
  private readonly pending = new Map<string, string>();

  constructor(private readonly folder: string) {
    const path = join(folder, indexPath(undefined));
    const bytes = bytesAt(path) ?? Buffer.from('{"version":0}');
    this.index = structuredClone(readJson(path, bytes, (json) => new FabricIndex(json).json));
  }

  /** An existing definition is replaced only if `isLatestRelease`. */
  addCaps({ caps }: Manifest, isLatestRelease: boolean): void {
    for (const cap of caps) {
      if (!cap.urn.equivalentTo(IDENTITY.urn)) this.addCap(cap, isLatestRelease);
    }
  }

  private addCap({ urn, aliases, args, outputs, definition }: Cap, isLatestRelease: boolean): void {
    const target = urn.toString();
    this.define('caps', target, definition as object, isLatestRelease);
    for (const name of aliases.map((alias) => alias.toLowerCase())) {
      this.define('aliases', name, { name, target }, isLatestRelease);
    }
    const types = [urn.in, urn.out, ...outputs.map((output) => output.urn)];
    for (const type of [...types, ...args.flatMap((arg) => [arg.urn, arg.accepts])]) {
      this.define('media', type.toString(), plainDefinition(type), false);
    }
  }

  addMedia({ urn, definition }: MediaDefinition): void {
    this.define('media', urn.toString(), definition as object, true);
  }

  /** Writes each file before any file that refers to it. */
  commit(): void {
    if (this.pending.size === 0 && this.index.version > 0) return;
    for (const [path, text] of this.pending) writeAtomically(join(this.folder, path), text);
    const { version: previous, ...definitions } = this.index;
    const text = jsonText({ version: previous + 1, previous, ...definitions, dims: {} });
    writeAtomically(join(this.folder, indexPath(previous + 1)), text);
    writeAtomically(join(this.folder, indexPath(undefined)), text);
  }

  private define(kind: DefinitionKind, key: string, body: object, replaces: boolean): void {
    const known = ownValue(this.index[kind], key) ?? 0;
    if (known > 0) {
      const path = definitionPath(kind, key, known);
      const text = this.pending.get(path) ?? bytesAt(join(this.folder, path))?.toString();
      const same = jsonText({ ...body, version: known });
      if (text !== undefined && (!replaces || text === same)) return;
    }
    const version = known + 1;
    this.index[kind][key] = version;
    this.pending.set(definitionPath(kind, key, version), jsonText({ ...body, version }));
  }
}

/** For a type that its publisher has not described. */
function plainDefinition(type: MediaUrn): object {
  const extension = type.value('ext');
  const isFileType =
    extension && /^\w+$/.test(extension) && type.equivalentTo(typeOfExtension(extension));
  return {
    urn: type.toString(),
    title: type.toString(),
    media_type: type.has('enc') ? 'text/plain' : 'application/octet-stream',
    ...(isFileType && { extensions: [extension] }),
  };
}
