import { unescape } from 'node:querystring';

import { CapError, withoutSecrets } from 'capdag/sdk';

import { quote } from '../common/strings.js';

export interface FetchAddress {
  /** Without its credentials, which are in `headers`. */
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
  /** For messages: no credentials, and no query values. */
  readonly shown: string;
}

export function addressOf(text: string): FetchAddress {
  const written = text.trim();
  // The URL parser drops line breaks, and would make one address of a whole list.
  if (/[\r\n]/.test(written)) {
    const hint = 'split a list of URLs first, with `lines`';
    throw new CapError('the input has several lines, not one URL', { code: 'INVALID_URL', hint });
  }
  const url = URL.parse(written);
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    const hint = written.includes('@') ? 'in a password, write / ? # as %2F %3F %23' : undefined;
    const message = `${quote(written)} is not an http or https URL`;
    throw new CapError(message, { code: 'INVALID_URL', hint });
  }
  const login = Buffer.from(unescape(`${url.username}:${url.password}`)).toString('base64');
  const headers: Record<string, string> = { 'user-agent': 'capdag' };
  if (url.username || url.password) headers.authorization = `Basic ${login}`;
  url.username = url.password = '';
  // From the text, since the parser takes parts of a password with a `/` for a host and a path.
  return { url, headers, shown: withoutSecrets(written.replace(/[ "]/g, encodeURIComponent)) };
}
