import { unescape } from 'node:querystring';

import { CapError } from 'capdag/sdk';

import { quote } from '../common/strings.js';

export interface Address {
  /** Without its credentials, which are in `headers`. */
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
  /** For messages: no credentials, and no query, where keys often are. */
  readonly shown: string;
}

export function addressOf(text: string): Address {
  const written = text.trim();
  // The URL parser drops line breaks, and would make one address of a whole list.
  if (/[\r\n]/.test(written)) {
    const hint = 'split a list of URLs first, with `lines`';
    throw new CapError('the input has several lines, not one URL', { code: 'INVALID_URL', hint });
  }
  const url = URL.canParse(written) ? new URL(written) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    const shown = quote(written.replace(/^(\w+:\/\/)?.*@/s, '$1…@').replace(/([?#]).*/s, '$1…'));
    throw new CapError(`${shown} is not an http or https URL`, { code: 'INVALID_URL' });
  }
  const login = Buffer.from(unescape(`${url.username}:${url.password}`)).toString('base64');
  const headers: Record<string, string> = { 'user-agent': 'capdag' };
  if (url.username || url.password) headers.authorization = `Basic ${login}`;
  url.username = url.password = '';
  return { url, headers, shown: `${url.origin}${url.pathname}${url.search && '?…'}` };
}
