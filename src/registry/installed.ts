import { lstatSync, readdirSync } from 'node:fs';
import { basename, join, relative } from 'node:path';

import * as v from 'valibot';

import { type Manifest, parseManifest } from '../caps/manifest.js';
import { optionalText } from '../caps/shape.js';
import { toFailure } from '../events/failure.js';
import type { Scope } from '../async/scope.js';
import { type Builds, buildsShape, type Digest } from './builds.js';
import { Hashes } from './hashes.js';
import { KEPT_ARCHIVE, readInstall, RECORD } from './installs.js';
import type { KnownManifest } from './listing.js';
import { MediaTypes, mediaTypesShape } from './media-types.js';
import { type PublicKey, signatureProblem } from './minisign.js';
import { certificateShape, certifiedKeys } from './trust.js';

const recordShape = v.object({
  name: v.string(),
  version: v.string(),
  registry_url: v.string(),
  fabric_url: v.string(),
  builds: buildsShape,
  archive: v.boolean(),
  signature: optionalText,
  certificates: v.array(certificateShape),
  manifest: v.unknown(),
  media: mediaTypesShape,
});
export type RegistryRecord = v.InferOutput<typeof recordShape>;

/** One version of a cartridge, with all that planning needs. */
export interface Release {
  readonly name: string;
  readonly version: string;
  readonly manifest: Manifest;
  readonly known: KnownManifest;
  readonly builds: Builds;
  readonly media: MediaTypes;
}

/** An installed cartridge from a registry. Nothing in its folder is trusted before `inspect`. */
export class Installed implements Release {
  readonly name: string;
  readonly version: string;
  readonly manifest: Manifest;
  readonly builds: Builds;
  readonly media: MediaTypes;
  readonly known = 'all';

  private constructor(
    readonly folder: string,
    readonly record: RegistryRecord,
  ) {
    this.name = record.name;
    this.version = record.version;
    this.builds = record.builds;
    this.manifest = parseManifest(record.manifest);
    this.media = new MediaTypes(record.media);
  }

  /** Undefined if it is missing or its record is damaged. It is then installed again. */
  static at(folder: string): Installed | undefined {
    try {
      const record = v.parse(recordShape, readInstall(folder));
      const isInPlace = join(folder, '../..', record.name, record.version) === folder;
      return isInPlace ? new Installed(folder, record) : undefined;
    } catch {
      return undefined;
    }
  }

  get entry(): string {
    return join(this.folder, this.name);
  }

  /** Why it must not be run, or undefined if its files are exactly those expected. */
  async inspect(
    expected: Digest,
    roots: readonly PublicKey[],
    scope: Scope,
  ): Promise<string | undefined> {
    try {
      const present = filesIn(this.folder);
      const missing = [this.binary, this.name].find((name) => !present.has(name));
      if (missing !== undefined) return `${missing} is missing`;
      return (
        (await this.binaryProblem(expected, roots)) ?? (await this.filesProblem(present, scope))
      );
    } catch (thrown) {
      scope.throwIfCancelled();
      return toFailure(thrown).message;
    }
  }

  /** The file that was downloaded. */
  private get binary(): string {
    return this.record.archive ? KEPT_ARCHIVE : this.name;
  }

  private async binaryProblem(
    { sha256, size }: Digest,
    roots: readonly PublicKey[],
  ): Promise<string | undefined> {
    const hashes = await Hashes.ofFile(join(this.folder, this.binary), roots.length > 0);
    if (hashes.sha256 !== sha256) return changed(this.binary, hashes.sha256, sha256);
    if (hashes.size !== size) return `its size is ${hashes.size}, and not ${size}`;
    if (roots.length === 0) return undefined;
    const keys = certifiedKeys('it', this.record.certificates, { roots, dates: 'ignored' });
    return signatureProblem(this.record.signature, hashes.blake2b, keys);
  }

  private async filesProblem(
    present: ReadonlySet<string>,
    scope: Scope,
  ): Promise<string | undefined> {
    const members = await this.members(scope);
    for (const [name, digest] of members) {
      scope.throwIfCancelled();
      if (name === RECORD || isFinderFile(name)) continue;
      if (!present.has(name)) return `${name} is missing`;
      const { sha256 } = await Hashes.ofFile(join(this.folder, name));
      if (sha256 !== digest) return changed(name, sha256, digest);
    }
    const belongs = new Set([this.binary, RECORD, ...members.keys()]);
    const added = [...present].find((name) => !belongs.has(name) && !isFinderFile(name));
    if (added !== undefined) return `${added} has been added`;
    return lstatSync(this.entry).mode & 0o100 ? undefined : `${this.name} is not executable`;
  }

  /** The digest of each file in its archive, if it has one. */
  private async members(scope: Scope): Promise<ReadonlyMap<string, string>> {
    if (!this.record.archive) return new Map();
    const { scanArchive } = await import('./archive.js');
    return scanArchive(join(this.folder, KEPT_ARCHIVE), 'it', scope);
  }
}

/** macOS writes one in any folder that its Finder shows. */
function isFinderFile(name: string): boolean {
  return basename(name) === '.DS_Store';
}

function changed(name: string, found: string, expected: string): string {
  return `${name} has changed: its SHA-256 digest is ${found}, and not ${expected}`;
}

function filesIn(root: string, folder = root, found = new Set<string>()): Set<string> {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) filesIn(root, path, found);
    else if (entry.isFile()) found.add(relative(root, path));
    else throw new Error(`${relative(root, path)} is not a regular file`);
  }
  return found;
}
