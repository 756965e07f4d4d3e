import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';

import { decode, encode } from 'cborg';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/**
 * Encrypts and authenticates one run's messages, under a key derived for that run. Each message is
 * bound to a `context`, such as its subject, so that none can be passed off as another.
 */
export class MessageCipher {
  private readonly key: Buffer;

  constructor(sharedKey: Buffer, run: string) {
    this.key = Buffer.from(hkdfSync('sha256', sharedKey, run, 'capdag fleet', 32));
  }

  encrypt(context: string, message: unknown): Buffer {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.key, nonce).setAAD(Buffer.from(context));
    const text = cipher.update(encode(message, { ignoreUndefinedProperties: true }));
    return Buffer.concat([nonce, text, cipher.final(), cipher.getAuthTag()]);
  }

  /** Undefined unless it was encrypted with this secret, for this run and context. */
  decrypt(context: string, encrypted: Uint8Array): unknown {
    if (encrypted.length < NONCE_BYTES + TAG_BYTES) return undefined;
    const decipher = createDecipheriv(CIPHER, this.key, encrypted.subarray(0, NONCE_BYTES));
    decipher.setAAD(Buffer.from(context)).setAuthTag(encrypted.subarray(-TAG_BYTES));
    const text = decipher.update(encrypted.subarray(NONCE_BYTES, -TAG_BYTES));
    try {
      decipher.final();
    } catch {
      return undefined;
    }
    return decode(text);
  }
}
