import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';

import { decode, encode } from 'cborg';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/**
 * Encrypts and authenticates what one run puts on the broker. The key is the run's own, and each
 * message is bound to a `place`, so that none can be passed off as another.
 */
export class Seal {
  private readonly key: Buffer;

  constructor(sharedKey: Buffer, run: string) {
    this.key = Buffer.from(hkdfSync('sha256', sharedKey, run, 'capdag fleet', 32));
  }

  close(place: string, message: unknown): Buffer {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.key, nonce).setAAD(Buffer.from(place));
    const text = cipher.update(encode(message, { ignoreUndefinedProperties: true }));
    return Buffer.concat([nonce, text, cipher.final(), cipher.getAuthTag()]);
  }

  /** Nothing unless it was sealed with this secret, for this run and place. */
  open(place: string, sealed: Uint8Array): unknown {
    if (sealed.length < NONCE_BYTES + TAG_BYTES) return undefined;
    const decipher = createDecipheriv(CIPHER, this.key, sealed.subarray(0, NONCE_BYTES));
    decipher.setAAD(Buffer.from(place)).setAuthTag(sealed.subarray(-TAG_BYTES));
    const text = decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES));
    try {
      decipher.final();
    } catch {
      return undefined;
    }
    return decode(text);
  }
}
