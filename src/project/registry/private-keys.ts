import { createPrivateKey } from 'node:crypto';
import { createReadStream } from 'node:fs';

import { keyInFile, SecretKey } from '../../registry/minisign.js';

/** The first line of a key in PEM, OpenSSH, PGP, SSH2 or NATS form. */
const ARMOR = String.raw`-{4,5} ?BEGIN [A-Z0-9 ]{0,30}(?:PRIVATE KEY(?: BLOCK)?|NKEY SEED) ?-{4,6}`;
/** A line end, perhaps as a string in JSON or in source code writes it. */
const BREAK = String.raw`(?:[\s"'+,]|\\+[rn]){1,80}`;
const HEADER = String.raw`[\w-]{1,30}: [^\r\n\\]{0,200}`;

const AT_START = new RegExp(
  String.raw`^\W{0,80}?(?:${ARMOR}|PuTTY-User-Key-File-\d|untrusted comment: .{0,80}secret key)`,
);
/** Further in, only a key's data counts, since libraries that read keys name their first lines. */
const ANYWHERE = [
  new RegExp(`${ARMOR}${BREAK}(?:${HEADER}${BREAK}){0,4}[A-Za-z0-9+/]{40}`),
  /AGE-SECRET-KEY-1[A-Z0-9]{58}/,
];
/** A JSON Web Key has both, in either order. */
const JWK = [/"kty"\s*:\s*"(?:RSA|EC|OKP)"/, /"d"\s*:\s*"[\w-]{40}/];
/** The identifiers of a key in a PKCS #12 file, encrypted or not, and in a Java key store. */
const KEY_STORE = /^30.*060b2a864886f70d010c0a010[12]|^(?:feedfeed|cececece).*060a2b060104012a02/;

const PIECE_BYTES = 1 << 20;
/** More than any of the patterns spans, or any key's own file holds. */
const KEY_BYTES = 1 << 15;

/** Whether a file is a private key, or has one among its text. */
export async function holdsPrivateKey(path: string): Promise<boolean> {
  let carried: string | undefined;
  for await (const piece of createReadStream(path, { highWaterMark: PIECE_BYTES })) {
    const bytes = piece as Buffer;
    // Without its zeros, UTF-16 reads as ASCII does.
    const text = (carried ?? '') + bytes.toString('latin1').replaceAll('\0', '');
    if (carried === undefined && isKeyFile(bytes.subarray(0, KEY_BYTES), text)) return true;
    if (ANYWHERE.some((pattern) => pattern.test(text))) return true;
    carried = text.slice(-KEY_BYTES);
  }
  return false;
}

function isKeyFile(start: Buffer, text: string): boolean {
  if (AT_START.test(text) || SecretKey.parse(keyInFile(text.slice(0, 1024)))) return true;
  if (/^\W{0,80}?[{[]/.test(text) && JWK.every((pattern) => pattern.test(text))) return true;
  return KEY_STORE.test(start.toString('hex')) || (start[0] === 0x30 && isDerKey(start));
}

function isDerKey(key: Buffer): boolean {
  return (['pkcs8', 'pkcs1', 'sec1'] as const).some((type) => {
    try {
      return createPrivateKey({ key, format: 'der', type }).type === 'private';
    } catch (thrown) {
      return (thrown as NodeJS.ErrnoException).code === 'ERR_MISSING_PASSPHRASE';
    }
  });
}
