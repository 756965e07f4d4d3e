import * as v from 'valibot';

import { readShape } from '../caps/shape.js';
import type { Failure } from '../events/failure.js';
import { readJson, registryFailure } from './documents.js';
import { PublicKey } from './minisign.js';

/* Roots certify a release key. The release key signs the manifest and the binaries. */

export const ENVELOPE_FORMAT = 'machinefabric-manifest-sig/1';
export const CERTIFICATE_FORMAT = 'machinefabric-release-key-cert/1';
export const ENVIRONMENT = 'prod';

/** Each is tried against every root, so their number is bounded. */
const few = <S extends v.GenericSchema>(item: S): v.GenericSchema<unknown, v.InferOutput<S>[]> =>
  v.pipe(v.array(item), v.maxLength(32));

export const certificateShape = v.object({
  certificate: v.string(),
  root_signatures: few(v.object({ root_key_id: v.nullish(v.string()), signature: v.string() })),
});
export type Certificate = v.InferOutput<typeof certificateShape>;

const signatureShape = v.object({ key_id: v.string(), signature: v.string() });
const envelopeShape = v.object({
  format: v.literal(ENVELOPE_FORMAT),
  certificates: few(certificateShape),
  manifest_signature: signatureShape,
  /** Signs the previous manifest, so that the two files need not be replaced at once. */
  previous_signature: v.optional(signatureShape),
});

const seconds = v.pipe(v.number(), v.minValue(0));
const termsShape = v.object({
  format: v.literal(CERTIFICATE_FORMAT),
  release_pubkey: v.string(),
  key_id: v.string(),
  environment: v.string(),
  issued_at: seconds,
  not_after: seconds,
});

/** `dates` are ignored for what was installed or published while its certificate was valid. */
interface Trust {
  readonly roots: readonly PublicKey[];
  readonly dates: 'checked' | 'ignored';
}

/** Throws unless the envelope signs these bytes. Returns its certificates. */
export function verifyManifest(
  name: string,
  manifest: Buffer,
  envelope: Buffer | undefined,
  trust: Trust,
): Certificate[] {
  const subject = `the registry ${name}`;
  if (envelope === undefined) {
    const hint = 'with `keys` in [registry], only a signed registry is used';
    throw untrusted(subject, `it is not signed: its signature ${name}.sig is missing`, hint);
  }
  const read = readJson(`the signature ${name}.sig`, envelope, (json) =>
    readShape(envelopeShape, json),
  );
  const keys = certifiedKeys(subject, read.certificates, trust);
  const holds = [read.manifest_signature, read.previous_signature].some((each) =>
    keys.some((key) => key.id === each?.key_id && key.signed(manifest, each.signature)),
  );
  if (holds) return read.certificates;
  const isKnown = keys.some(({ id }) => id === read.manifest_signature.key_id);
  const problem = isKnown ? 'does not match' : 'is by a key that is not certified';
  throw untrusted(subject, `the signature of its manifest ${problem}`);
}

/** The certified release keys. Throws if any certificate is invalid. */
export function certifiedKeys(
  subject: string,
  certificates: readonly Certificate[],
  trust: Trust,
): PublicKey[] {
  if (certificates.length === 0) throw untrusted(subject, 'it has no signed certificate');
  return certificates.map((each) => certifiedKey(subject, each, trust));
}

function certifiedKey(subject: string, given: Certificate, { roots, dates }: Trust): PublicKey {
  const refuse = (problem: string, hint?: string): never => {
    throw untrusted(subject, `the certificate of its signing key ${problem}`, hint);
  };
  const text = Buffer.from(given.certificate);
  const signers = roots.filter((root) =>
    given.root_signatures.some(({ signature }) => root.signed(text, signature)),
  );
  const found = distinct(signers);
  const needed = quorumOf(roots);
  if (found < needed) {
    const hint = "compare `keys` with the roots that the registry's publisher gave you";
    refuse(`is signed by too few trusted roots: ${found}, where it takes ${needed}`, hint);
  }
  const terms = readJson(`a certificate of ${subject}`, text, (json) =>
    readShape(termsShape, json),
  );
  const key = PublicKey.parse(terms.release_pubkey);
  if (key?.id !== terms.key_id) return refuse('has a `key_id` that is not that of its key');
  if (terms.environment !== ENVIRONMENT) {
    refuse(`is for the environment \`${terms.environment}\`, and not \`${ENVIRONMENT}\``);
  }
  if (dates === 'ignored') return key;
  const now = Date.now() / 1000;
  if (now < terms.issued_at) {
    refuse(`is not valid yet, until ${dateOf(terms.issued_at)}`, "check this host's clock");
  }
  if (now > terms.not_after) {
    const hint =
      'its publisher renews it with `capdag registry keygen --renew`, and publishes again';
    refuse(`expired at ${dateOf(terms.not_after)}`, hint);
  }
  return key;
}

/** How many of these roots must sign a certificate: two, or one if there is no other. */
export function quorumOf(roots: readonly PublicKey[]): number {
  return distinct(roots) > 1 ? 2 : 1;
}

function distinct(keys: readonly PublicKey[]): number {
  return new Set(keys.map(({ material }) => material.toString('hex'))).size;
}

function dateOf(unixSeconds: number): string {
  return new Date(unixSeconds * 1000).toJSON() ?? String(unixSeconds);
}

export function untrusted(subject: string, problem: string, hint?: string): Failure {
  return registryFailure('SignatureInvalid', `cannot trust ${subject}: ${problem}`, hint);
}
