import * as v from 'valibot';

import { count } from '../caps/shape.js';
import { registryFailure, ownValue } from './documents.js';

const CPUS: Partial<Record<string, string>> = { x64: 'x86_64' };
export const THIS_PLATFORM = `${process.platform}-${CPUS[process.arch] ?? process.arch}`;
/** The platform of a script, which runs anywhere. */
export const ANY_PLATFORM = 'any';

export const digestShape = v.object({
  sha256: v.pipe(
    v.string(),
    v.check((text) => /^[0-9a-f]{64}$/i.test(text), 'must be 64 hex digits'),
    v.toLowerCase(),
  ),
  size: count,
});
export type Digest = v.InferOutput<typeof digestShape>;

/** The binaries of one version, by platform. */
export const buildsShape = v.record(v.string(), digestShape);
export type Builds = Readonly<Record<string, Digest>>;

export function isSameDigest(a: Digest, b: Digest | undefined): boolean {
  return a.sha256 === b?.sha256 && a.size === b.size;
}

export function areSameBuilds(a: Builds, b: Builds): boolean {
  if (Object.keys(a).length !== Object.keys(b).length) return false;
  return Object.entries(a).every(([platform, digest]) => isSameDigest(digest, b[platform]));
}

export function platformAmong(builds: Builds): string | undefined {
  return [THIS_PLATFORM, ANY_PLATFORM].find((platform) => ownValue(builds, platform));
}

/** `subject` leads the message: "tally 1.0.0 has". */
export function requirePlatform(builds: Builds, subject: string, hint?: string): string {
  const platform = platformAmong(builds);
  if (platform !== undefined) return platform;
  const others = Object.keys(builds).join(', ');
  const message = `${subject} no build for ${THIS_PLATFORM}${others && `, only for ${others}`}`;
  throw registryFailure('CartridgeUnavailable', message, hint);
}

/** The digest of the build that runs here. */
export function ownBuild(builds: Builds, subject: string, hint?: string): Digest {
  return builds[requirePlatform(builds, subject, hint)]!;
}

export function isArchive(binaryName: string): boolean {
  return binaryName.endsWith('.tar.gz');
}
