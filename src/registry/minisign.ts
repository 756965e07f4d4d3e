import { createPrivateKey, createPublicKey, type KeyObject } from 'node:crypto';
import { randomBytes, sign, verify } from 'node:crypto';

/* Keys and signatures in minisign's formats. All are Ed25519. */

const PKCS8_PREFIX = Buffer.from('302e020100300506032b657004220420', 'hex');
/** No key derivation, and so no salt or limits for one. */
const UNENCRYPTED = Buffer.concat([Buffer.from('Ed\0\0B2'), Buffer.alloc(48)]);
const TRUSTED = 'trusted comment: ';

const decode = (text = ''): Buffer => Buffer.from(text, 'base64');
const encode = (...parts: Buffer[]): string => Buffer.concat(parts).toString('base64');

export class PublicKey {
  private constructor(
    /** Its 8 bytes in hex, in stored order. Anyone can give a key any id. */
    readonly id: string,
    readonly material: Buffer,
  ) {}

  static parse(text: string): PublicKey | undefined {
    const bytes = decode(text);
    if (encode(bytes) !== text || bytes.length !== 42) return undefined;
    if (bytes.toString('latin1', 0, 2) !== 'Ed') return undefined;
    return new PublicKey(bytes.toString('hex', 2, 10), bytes.subarray(10));
  }

  toString(): string {
    return encode(Buffer.from('Ed'), Buffer.from(this.id, 'hex'), this.material);
  }

  /** `signature` is the 64 bytes, in base64. */
  signed(message: Buffer, signature: string): boolean {
    const jwk = { kty: 'OKP', crv: 'Ed25519', x: this.material.toString('base64url') };
    return verify(null, message, createPublicKey({ key: jwk, format: 'jwk' }), decode(signature));
  }
}

export class SecretKey {
  readonly publicKey: PublicKey;
  private readonly key: KeyObject;

  constructor(
    private readonly id: Buffer = randomBytes(8),
    private readonly seed: Buffer = randomBytes(32),
  ) {
    const der = Buffer.concat([PKCS8_PREFIX, seed]);
    this.key = createPrivateKey({ key: der, format: 'der', type: 'pkcs8' });
    const material = createPublicKey(this.key)
      .export({ format: 'der', type: 'spki' })
      .subarray(-32);
    this.publicKey = PublicKey.parse(encode(Buffer.from('Ed'), id, material))!;
  }

  /** Reads a key with no password, as `minisign -G -W` makes it. */
  static parse(text: string): SecretKey | undefined {
    const bytes = decode(text);
    if (bytes.length !== 158 || !bytes.subarray(0, 6).equals(UNENCRYPTED.subarray(0, 6))) return;
    return new SecretKey(bytes.subarray(54, 62), bytes.subarray(62, 94));
  }

  serialize(): string {
    return encode(UNENCRYPTED, this.id, this.seed, this.publicKey.material, Buffer.alloc(32));
  }

  sign(message: Buffer): string {
    return encode(sign(null, message, this.key));
  }

  /** The text of a `.minisig` for the file with this BLAKE2b-512 digest. */
  signFile(digest: Buffer, comment: string): string {
    const signature = decode(this.sign(digest));
    return [
      'untrusted comment: signature of a capdag cartridge',
      encode(Buffer.from('ED'), this.id, signature),
      TRUSTED + comment,
      `${this.sign(Buffer.concat([signature, Buffer.from(comment)]))}\n`,
    ].join('\n');
  }
}

/** The key in the text of a key file. */
export function keyInFile(file: string): string {
  return file.trim().split(/\s/).at(-1) ?? '';
}

/** The id of the key that a `.minisig` names. */
export function signerOf(minisig: string | null | undefined): string {
  return decode(minisig?.split('\n')[1]).toString('hex', 2, 10);
}

/** Why a `.minisig` does not prove that one of these keys signed the file with this digest. */
export function signatureProblem(
  minisig: string | null | undefined,
  digest: Buffer,
  keys: readonly PublicKey[],
): string | undefined {
  if (!minisig) return 'its signature is missing';
  const [, line, trusted = '', ofComment = ''] = minisig.split(/\r?\n/);
  const bytes = decode(line);
  if (bytes.length !== 74 || !trusted.startsWith(TRUSTED)) return 'its signature is malformed';
  if (bytes.toString('latin1', 0, 2) !== 'ED') return 'its signature has the old, unhashed form';
  const named = keys.filter(({ id }) => id === signerOf(minisig));
  if (named.length === 0) return 'its signature is by a key that is not certified';
  const signature = bytes.subarray(10);
  const commented = Buffer.concat([signature, Buffer.from(trusted.slice(TRUSTED.length))]);
  const holds = (key: PublicKey): boolean =>
    key.signed(digest, encode(signature)) && key.signed(commented, ofComment);
  return named.some(holds) ? undefined : 'its signature does not match';
}
