import { BlockList, isIP } from 'node:net';

import { CapError } from './errors.js';

/* The proxy variables, as curl reads them. undici's own reader knows no ranges, and needs a scheme. */

const SCHEMES = ['http:', 'https:', 'socks:', 'socks5:'];
const CURL_DEFAULT_PORT = '1080';

/** The proxy that the environment names for a URL, if any. */
export function proxyFor(url: URL, env = process.env): URL | undefined {
  const plain = env.http_proxy ?? env.HTTP_PROXY;
  const secure = url.protocol === 'https:' ? (env.https_proxy ?? env.HTTPS_PROXY) : undefined;
  const written = (secure || plain)?.trim();
  const exceptions = (env.no_proxy || env.NO_PROXY)?.toLowerCase().match(/[^\s,]+/g) ?? [];
  if (!written || exceptions.some((entry) => covers(entry, url))) return undefined;
  const hasScheme = written.includes('://');
  const proxy = URL.parse(hasScheme ? written : `http://${written}`);
  if (proxy === null || !SCHEMES.includes(proxy.protocol)) {
    const message = `\`${secure ? 'https' : 'http'}_proxy\` is not an address such as HOST:3128 or http://HOST:3128`;
    throw new CapError(message, { class: 'user', code: 'INVALID_PROXY' });
  }
  if (!hasScheme && !/:\d+\/?$/.test(written)) proxy.port = CURL_DEFAULT_PORT;
  return proxy;
}

/** Whether an entry of `no_proxy` applies. As in curl, a name is not resolved to see if it is in a range. */
function covers(entry: string, url: URL): boolean {
  const [, target = entry, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  const ownPort = url.port || (url.protocol === 'https:' ? '443' : '80');
  if (port !== undefined && port !== ownPort) return false;
  if (target === '*') return true;
  const bare = (name: string): string => name.replace(/^\*?\.|\.$|[[\]]/g, '');
  const [host, [name = '', bits]] = [bare(url.hostname), bare(target).split('/')];
  if (!isIP(host)) return bits === undefined && `.${host}`.endsWith(`.${name}`);

  const [family, width] = isIP(host) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const prefix = bits ?? String(width);
  if (isIP(name) !== isIP(host) || !/^\d+$/.test(prefix) || Number(prefix) > width) return false;
  const range = new BlockList();
  range.addSubnet(name, Number(prefix), family);
  return range.check(host, family);
}

/** What a proxy answered, if that is why undici failed. Only the error's message tells. */
export function proxyRefusal({ message }: Error): { status: number; reason: string } | undefined {
  const status = Number(/^Proxy [\w ]+ \((\d{3})\)/.exec(message)?.[1]);
  if (Number.isNaN(status)) return undefined;
  const need = ': it needs a login, as USER:PASSWORD@HOST:PORT in `http_proxy` or `https_proxy`';
  return { status, reason: `the proxy answered ${status}${status === 407 ? need : ''}` };
}
