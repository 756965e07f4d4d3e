import { unescape } from 'node:querystring';

import { withoutSecrets } from '../events/credentials.js';
import { sha256Of } from './hashes.js';

export const PERMITTED = 'https, file:, or http on loopback';

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

export function isPermitted(url: URL): boolean {
  const { protocol, hostname } = url;
  if (protocol === 'http:') return isLoopback(url);
  return protocol === 'https:' || (protocol === 'file:' && hostname === '');
}

/** A URL whose credentials are held apart, so that no message or file shows them. */
export class RegistryAddress {
  private constructor(
    /** Without its user and password. It may have a key in its query, so it is never shown. */
    readonly url: URL,
    readonly authorization: string | undefined,
    /** Given if `url` may hold parts of a password, which had a `/`, `?` or `#` in it. */
    private readonly masked?: string,
  ) {}

  static parse(text: string, base?: URL): RegistryAddress | undefined {
    if (!URL.canParse(text, base?.href)) return undefined;
    const url = new URL(text, base);
    const login = Buffer.from(unescape(`${url.username}:${url.password}`)).toString('base64');
    const authorization = url.username || url.password ? `Basic ${login}` : undefined;
    const fragment = url.hash;
    Object.assign(url, { username: '', password: '', hash: '' });
    const mayBeMisread = base === undefined && (url.pathname + url.search + fragment).includes('@');
    return new RegistryAddress(
      url,
      authorization,
      mayBeMisread ? withoutSecrets(text.trim()) : undefined,
    );
  }

  get isFile(): boolean {
    return this.url.protocol === 'file:';
  }

  /** The name for messages until a server has answered, with any possible password masked. */
  get shown(): string {
    return this.masked?.replace(/\?.*/, '') ?? this.name;
  }

  /** The name for comparisons, files, and messages once a server has answered. */
  get name(): string {
    const { protocol, host, pathname } = this.url;
    return `${protocol}//${host}${pathname.replace(/\/$/, '')}`;
  }

  /** The folder for what came from here. A `file:` URL has no authority to tell it from another. */
  get slug(): string {
    if (this.isFile) return `file-${sha256Of(this.name).slice(0, 12)}`;
    return this.url.host.replace(/[^a-z0-9.-]/g, '-');
  }

  /** What a document at this address refers to. Credentials go to their own origin only. */
  resolve(reference: string): RegistryAddress | undefined {
    const found = RegistryAddress.parse(reference, this.url);
    if (found?.url.origin !== this.url.origin) return found;
    return new RegistryAddress(found.url, found.authorization ?? this.authorization);
  }

  withSuffix(suffix: string): RegistryAddress {
    return new RegistryAddress(
      new URL(this.name + suffix + this.url.search),
      this.authorization,
      this.masked,
    );
  }

  /** A query that is there already may be signed, and stays as it is. */
  withQuery(query: string): RegistryAddress {
    if (this.isFile || this.url.search !== '') return this;
    return new RegistryAddress(new URL(`?${query}`, this.url), this.authorization, this.masked);
  }
}
