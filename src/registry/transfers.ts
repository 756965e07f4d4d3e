import { createReadStream } from 'node:fs';
import { fileURLToPath } from 'node:url';

import type { Emit } from '../events/events.js';
import { Failure, toFailure } from '../events/failure.js';
import { statIfExists } from '../io/paths.js';
import { systemClock } from '../async/clock.js';
import type { Scope } from '../async/scope.js';
import { ignore } from '../async/waiting.js';
import { type RegistryAddress, isPermitted, PERMITTED } from './address.js';
import { registryFailure } from './documents.js';
import type { Http } from './http.js';

const MAX_RETRIES = 3;
const FIRST_PAUSE_SECONDS = 0.25;
const MAX_PAUSE_SECONDS = 300;

/** Gets what is at an address, whether that is a file or on a server. */
export class Transfers {
  private http: Promise<Http> | undefined;

  constructor(
    private readonly timeout: number,
    private readonly offline: boolean,
    private readonly scope: Scope,
    private readonly onEvent: Emit,
  ) {}

  canReach(address: RegistryAddress): boolean {
    return address.isFile || !this.offline;
  }

  /** A whole document, or undefined if there is none. */
  async read(address: RegistryAddress, maxBytes: number): Promise<Buffer | undefined> {
    let pieces: Buffer[] = [];
    const isThere = await this.get(address, () => {
      let size = 0;
      pieces = [];
      return (bytes) => {
        size += bytes.length;
        if (size > maxBytes) {
          const message = `${address.name} is too large: the limit is ${maxBytes >> 20} MiB`;
          throw registryFailure('LimitExceeded', message);
        }
        pieces.push(bytes);
      };
    });
    return isThere ? Buffer.concat(pieces) : undefined;
  }

  /** Calls `begin` for each attempt, and passes the bytes to its result. False if not found. */
  async get(address: RegistryAddress, begin: () => (bytes: Buffer) => void): Promise<boolean> {
    if (!isPermitted(address.url)) {
      throw registryFailure(
        'InsecureAddress',
        `${address.name} is refused: a URL must be ${PERMITTED}`,
      );
    }
    if (address.isFile) return this.fromFile(address, begin());
    if (this.offline) {
      const message = `cannot fetch ${address.shown} while offline`;
      const hint = 'do it once without --offline, and it is kept';
      throw new Failure({ kind: 'Offline', class: 'user', code: 'NETWORK_POLICY', message, hint });
    }
    this.http ??= import('./http.js').then(({ Http }) => new Http(this.timeout));
    const http = await this.http;
    const attempt = (): Promise<boolean> =>
      this.retrying(() => http.get(address, begin(), this.scope));
    // undici resumes a broken body only from a server that takes ranges, and never starts over.
    return attempt().catch((failure: Failure) => {
      if (failure.kind === 'TransferBroken') return attempt();
      throw failure;
    });
  }

  async close(): Promise<void> {
    const http = await this.http?.catch(ignore);
    await http?.close();
  }

  /** Retries after a transient status, no sooner than the server asks. */
  private async retrying(request: () => Promise<boolean>): Promise<boolean> {
    for (let retries = 0; ; retries++) {
      try {
        return await request();
      } catch (thrown) {
        const failure = toFailure(thrown);
        const { retryAfter, message } = failure;
        if (retryAfter === undefined || retries === MAX_RETRIES) throw failure;
        if (retryAfter > MAX_PAUSE_SECONDS) {
          throw failure.with({
            hint: `try again then; the limit on a wait is ${MAX_PAUSE_SECONDS} s`,
          });
        }
        if (retryAfter >= 1) this.onEvent({ type: 'note', message: `${message}; waiting` });
        const seconds = retryAfter || FIRST_PAUSE_SECONDS * 2 ** retries;
        await this.scope.sleep(systemClock, seconds * 1000);
      }
    }
  }

  private async fromFile(
    address: RegistryAddress,
    take: (bytes: Buffer) => void,
  ): Promise<boolean> {
    try {
      const path = fileURLToPath(address.url);
      const stats = statIfExists(path);
      if (stats === undefined) return false;
      if (!stats.isFile())
        throw registryFailure('RegistryUnavailable', `${address.name} is not a file`);
      for await (const bytes of createReadStream(path)) {
        this.scope.throwIfCancelled();
        take(bytes as Buffer);
      }
      return true;
    } catch (thrown) {
      throw toFailure(thrown, `cannot read ${address.name}`);
    }
  }
}
