import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { readShape } from '../../caps/shape.js';
import { Failure, toFailure, usage } from '../../events/failure.js';
import { statIfExists, makeFolder } from '../../io/paths.js';
import { jsonText, readJson } from '../documents.js';
import { writeAtomically } from '../../io/write-atomically.js';
import { keyInFile, PublicKey, SecretKey } from '../minisign.js';
import { type Certificate, CERTIFICATE_FORMAT, certificateShape } from '../trust.js';
import { certifiedKeys, ENVIRONMENT, quorumOf } from '../trust.js';
import { bytesAt, registryAround } from './layout.js';

const ROOTS = ['root-1', 'root-2', 'root-3'];
const RELEASE = 'release';
const CERTIFICATE = 'certificate.json';
const DAY_SECONDS = 86_400;

/** What publishing needs, which does not include the secret root keys. */
export interface Signer {
  readonly key: SecretKey;
  readonly certificate: Certificate;
  readonly roots: readonly PublicKey[];
}

/** A folder with a registry's roots, its release key, and the certificate that ties them. */
export class Keyring {
  constructor(readonly folder: string) {
    const registry = registryAround(folder);
    if (registry !== undefined) throw keysInside(folder, `the registry ${registry}`);
  }

  get roots(): PublicKey[] {
    return this.rootNames('.pub').map((name) =>
      this.read(name, (text) => PublicKey.parse(text), 'a public key'),
    );
  }

  /** Makes all the keys. None is ever replaced. */
  create(days: number): Date {
    const taken = [...this.rootNames('.key'), ...this.rootNames('.pub'), `${RELEASE}.key`];
    if (taken.some((name) => statIfExists(join(this.folder, name)))) {
      const hint = 'name another folder, or renew their certificate with --renew';
      throw new Failure({ kind: 'OutputExists', message: `${this.folder} has keys already`, hint });
    }
    for (const name of ROOTS) this.generate(name);
    return this.certify(days);
  }

  /** Certifies the release key, after making one if it is missing. Returns the date of expiry. */
  certify(days: number): Date {
    const roots = this.rootNames('.key').map((name) => this.secret(name));
    if (roots.length < quorumOf(this.roots)) {
      const message = `${this.folder} has too few secret root keys to sign a certificate`;
      throw usage(message, 'put two of the root-N.key files there, or run it without --renew');
    }
    if (!statIfExists(join(this.folder, `${RELEASE}.key`))) this.generate(RELEASE);
    const { publicKey } = this.secret(`${RELEASE}.key`);
    const now = Math.floor(Date.now() / 1000);
    const terms = {
      format: CERTIFICATE_FORMAT,
      release_pubkey: publicKey.toString(),
      key_id: publicKey.id,
      environment: ENVIRONMENT,
      // A reader's clock may be behind this one.
      issued_at: now - DAY_SECONDS,
      not_after: now + days * DAY_SECONDS,
    };
    const certificate = JSON.stringify(terms);
    const signatures = roots.map((root) => ({
      root_key_id: root.publicKey.id,
      signature: root.sign(Buffer.from(certificate)),
    }));
    writeAtomically(
      join(this.folder, CERTIFICATE),
      jsonText({ certificate, root_signatures: signatures }),
    );
    return new Date(terms.not_after * 1000);
  }

  /** Throws unless readers would accept what it signs. */
  signer(): Signer {
    const path = join(this.folder, CERTIFICATE);
    const bytes = bytesAt(path);
    if (bytes === undefined) {
      const hint = 'make them with `capdag registry keygen`, or name their folder with --keys';
      throw usage(`there are no keys in ${this.folder}`, hint);
    }
    const certificate = readJson(path, bytes, (json) => readShape(certificateShape, json));
    const { roots } = this;
    const [certified] = certifiedKeys(this.folder, [certificate], { roots, dates: 'checked' });
    const key = this.secret(`${RELEASE}.key`);
    if (key.publicKey.toString() === certified?.toString()) return { key, certificate, roots };
    const message = `${path} certifies another key than ${RELEASE}.key`;
    throw usage(message, 'certify this one with `capdag registry keygen --renew`');
  }

  private generate(name: string): void {
    const key = new SecretKey();
    const path = join(this.folder, name);
    const file = (half: string, text: string): string =>
      `untrusted comment: ${half} key ${name} of a capdag registry\n${text}\n`;
    try {
      makeFolder(dirname(this.folder));
      if (!statIfExists(this.folder)) mkdirSync(this.folder, 0o700);
      writeFileSync(`${path}.key`, file('secret', key.serialize()), {
        mode: 0o600,
        flag: 'wx',
        flush: true,
      });
    } catch (thrown) {
      throw toFailure(thrown, `cannot write ${path}.key`);
    }
    writeAtomically(`${path}.pub`, file('public', key.publicKey.toString()));
  }

  private rootNames(ending: string): string[] {
    const names = statIfExists(this.folder)?.isDirectory() ? readdirSync(this.folder) : [];
    return names.filter((name) => name.startsWith('root-') && name.endsWith(ending)).sort();
  }

  private secret(name: string): SecretKey {
    return this.read(name, (text) => SecretKey.parse(text), 'a secret key without a password');
  }

  private read<T>(name: string, parse: (text: string) => T | undefined, what: string): T {
    const path = join(this.folder, name);
    const bytes = bytesAt(path);
    if (bytes === undefined) throw usage(`there is no file ${path}`);
    const key = parse(keyInFile(bytes.toString()));
    if (key !== undefined) return key;
    throw new Failure({
      kind: 'InvalidConfig',
      message: `${path} is not ${what}, in minisign's format`,
    });
  }
}

export function keysInside(keys: string, place: string): Failure {
  const message = `the keys in ${keys} would be published, as they lie inside ${place}`;
  return usage(message, 'keep them in a folder of their own, outside it');
}
