import { appendFileSync, writeFileSync } from 'node:fs';

import { toFailure } from '../events/failure.js';
import type { RegistryAddress } from './address.js';
import { isSameDigest } from './builds.js';
import { registryFailure } from './documents.js';
import { Hashes } from './hashes.js';
import type { Binary } from './listing.js';
import { type PublicKey, signatureProblem } from './minisign.js';
import type { Transfers } from './transfers.js';
import { untrusted } from './trust.js';

const MAX_BYTES = 4 * 2 ** 30;
const NOT_PUBLISHED = 'nothing was installed; if it happens again, tell its publisher';

export interface Download {
  /** The name and version, for messages: "tally 1.0.0". */
  readonly subject: string;
  readonly binary: Binary;
  readonly address: RegistryAddress;
  /** If there are any, one of them must have signed the binary. */
  readonly keys: readonly PublicKey[];
  readonly onProgress: (received: number) => void;
}

/** Writes a binary to `path`, and throws unless it is the published one. */
export async function download(job: Download, path: string, transfers: Transfers): Promise<void> {
  const { subject, binary, address, keys, onProgress } = job;
  if (binary.size > MAX_BYTES) {
    throw registryFailure('LimitExceeded', `${subject} is too large: the limit is 4 GiB`);
  }
  const lead = `the download of ${subject} from ${address.name} is not the published one`;
  let hashes = new Hashes(false);
  const begin = (): ((bytes: Buffer) => void) => {
    hashes = new Hashes(keys.length > 0);
    writeFileSync(path, '');
    onProgress(0);
    return (bytes) => {
      hashes.add(bytes);
      // A little too much is read to its end, so that the message can name its digest.
      if (hashes.size > binary.size + 2 ** 20) {
        const message = `${lead}: it goes on past the size of ${binary.size} bytes that the registry lists, for SHA-256 ${binary.sha256}`;
        throw registryFailure('DigestMismatch', message, NOT_PUBLISHED);
      }
      try {
        appendFileSync(path, bytes);
      } catch (thrown) {
        throw toFailure(thrown, `cannot save ${subject}`);
      }
      if (hashes.size < binary.size) onProgress(hashes.size);
    };
  };
  if (!(await transfers.get(address.withQuery(`sha256=${binary.sha256}`), begin))) {
    const message = `the registry lists ${subject} at ${address.name}, which is not found`;
    throw registryFailure('RegistryUnavailable', message);
  }
  if (!isSameDigest(binary, hashes)) {
    const message = `${lead}: its ${hashes.size === binary.size ? 'digest' : 'size'} differs`;
    const context = [
      `expected SHA-256 ${binary.sha256}, ${binary.size} bytes`,
      `received SHA-256 ${hashes.sha256}, ${hashes.size} bytes`,
    ];
    throw registryFailure('DigestMismatch', message, NOT_PUBLISHED).with({ context });
  }
  const problem = keys.length > 0 && signatureProblem(binary.signature, hashes.blake2b, keys);
  if (problem) throw untrusted(subject, problem, NOT_PUBLISHED);
  onProgress(binary.size);
}
