import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { isIP, isIPv6 } from 'node:net';

import { toFailure, usage } from '../../events/failure.js';

const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|::1)$/;

export interface SiteOptions {
  readonly host?: string | undefined;
  readonly tlsCert?: string | undefined;
  readonly tlsKey?: string | undefined;
  /** The public address of a reverse proxy. */
  readonly proxy?: string | undefined;
}

/** Where the server listens, and under which names it is reached. */
export class Site {
  readonly host: string;
  readonly tls: { readonly cert: Buffer; readonly key: Buffer } | undefined;
  private readonly certificate: X509Certificate | undefined;
  private readonly proxy: URL | undefined;
  private readonly publicName: string;

  /** Refuses to be reached from other hosts without accounts, or in plain text. */
  constructor({ host = '127.0.0.1', tlsCert, tlsKey, proxy }: SiteOptions, hasAccounts: boolean) {
    this.host = host;
    this.proxy = proxy === undefined ? undefined : proxyAddress(proxy);
    this.tls = (tlsCert ?? tlsKey) === undefined ? undefined : readTls(tlsCert, tlsKey);
    this.certificate = this.tls && new X509Certificate(this.tls.cert);
    if (this.isShared) this.checkShared(hasAccounts);
    const name = this.proxy || !this.isShared ? host : this.certifiedName();
    this.publicName = isIPv6(name) ? `[${name}]` : name;
  }

  /** Whether other hosts can reach it. */
  get isShared(): boolean {
    return this.proxy !== undefined || !LOOPBACK.test(this.host);
  }

  /** The address that people open. */
  origin(port: number): string {
    return (this.proxy ?? new URL(`${this.scheme}://${this.publicName}:${port}`)).origin;
  }

  /** Another site can point a name of its own at this address. Any port will do, since it may be forwarded. */
  answersTo(hostHeader: string): boolean {
    const name = nameIn(hostHeader);
    const isProxied = this.proxy && [nameIn(this.proxy.host), this.host].includes(name);
    return LOOPBACK.test(name) || isProxied || this.isCertified(name);
  }

  /** A proxy may pass on either the browser's Host or its own. */
  isOwnOrigin(origin: string, hostHeader: string): boolean {
    return origin === (this.proxy?.origin ?? `${this.scheme}://${hostHeader}`);
  }

  /** A proxy adds its client to the end of `X-Forwarded-For`. The client wrote all that is before. */
  clientAddress(peer: string, forwardedFor = ''): string {
    const forwarded = forwardedFor.split(',').at(-1)!.trim();
    return (this.proxy && isIP(forwarded) ? forwarded : peer).replace(/^::ffff:(?=.*\.)|%.*/gi, '');
  }

  private get scheme(): string {
    return this.tls ? 'https' : 'http';
  }

  private checkShared(hasAccounts: boolean): void {
    const missing = new Map<string, string>();
    if (!hasAccounts) missing.set('accounts', 'add one with `capdag user add NAME --role admin`');
    if (!this.tls && !this.proxy)
      missing.set(
        'TLS or a proxy',
        'give --tls-cert FILE and --tls-key FILE, or --proxy https://NAME',
      );
    if (missing.size === 0) return;
    const cause = this.proxy
      ? 'a page behind a proxy'
      : `${this.host} is not a loopback address, so the page`;
    throw usage(
      `${cause} needs ${[...missing.keys()].join(', and ')}`,
      [...missing.values()].join('; then '),
    );
  }

  private isCertified(name: string): boolean {
    if (!this.certificate || !/^[\w.:-]+$/.test(name)) return false;
    return Boolean(isIP(name) ? this.certificate.checkIP(name) : this.certificate.checkHost(name));
  }

  private certifiedName(): string {
    const { subjectAltName = '', subject = '' } = this.certificate!;
    const listed = `${subjectAltName}\n${subject}`.match(/(?<=DNS:|IP Address:|CN=)[^,\n]+/g) ?? [];
    const name = [this.host, ...listed].find((each) => this.isCertified(each));
    if (name !== undefined) return name;
    throw usage(
      'the certificate does not say which name this host has',
      'give a name that it is valid for as --host',
    );
  }
}

/** A Host header without its port and brackets. */
function nameIn(hostHeader: string): string {
  return hostHeader
    .toLowerCase()
    .replace(/:\d+$/, '')
    .replace(/^\[(.*)\]$/, '$1');
}

function proxyAddress(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === 'https:' && url.href === `${url.origin}/`) return url;
  throw usage(
    '--proxy takes the https address that people open, with no path',
    'as in --proxy https://capdag.example.org',
  );
}

function readTls(certPath: string | undefined, keyPath: string | undefined): Site['tls'] {
  if (certPath === undefined || keyPath === undefined)
    throw usage('TLS needs both --tls-cert and --tls-key');
  try {
    const tls = { cert: readFileSync(certPath), key: readFileSync(keyPath) };
    if (new X509Certificate(tls.cert).checkPrivateKey(createPrivateKey(tls.key))) return tls;
    throw new Error('the key is that of another certificate');
  } catch (thrown) {
    const { message } = toFailure(thrown, `cannot use ${certPath} and ${keyPath} for TLS`);
    throw usage(message, 'they must be a certificate and its key, as PEM, with no passphrase');
  }
}
