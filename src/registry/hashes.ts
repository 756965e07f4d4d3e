import { createHash, hash } from 'node:crypto';
import { createReadStream } from 'node:fs';

export function sha256Of(data: string | Buffer): string {
  return hash('sha256', data);
}

/** The size of some bytes, their SHA-256 and, if they are signed, the digest that minisign signs. */
export class Hashes {
  size = 0;
  private readonly sha = createHash('sha256');
  private readonly blake;

  constructor(isSigned: boolean) {
    this.blake = isSigned ? createHash('blake2b512') : undefined;
  }

  static async ofFile(path: string, isSigned = false): Promise<Hashes> {
    const hashes = new Hashes(isSigned);
    for await (const bytes of createReadStream(path, { highWaterMark: 1 << 18 })) {
      hashes.add(bytes as Buffer);
    }
    return hashes;
  }

  add(bytes: Buffer): void {
    this.size += bytes.length;
    this.sha.update(bytes);
    this.blake?.update(bytes);
  }

  get sha256(): string {
    return this.sha.copy().digest('hex');
  }

  get blake2b(): Buffer {
    return this.blake!.copy().digest();
  }
}
