import { unescape } from 'node:querystring';

import { CapError, type Placeholder, type Template, withoutSecrets } from 'capdag/sdk';

import { quote } from '../common/strings.js';

export interface FetchAddress {
  /** Without its credentials, which are in `headers`. */
  readonly url: URL;
  /** For the URL's own origin, and no other. */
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
  const headers: Record<string, string> = {};
  if (url.username || url.password) headers.authorization = `Basic ${login}`;
  url.username = url.password = '';
  // From the text, since the parser takes parts of a password with a `/` for a host and a path.
  return { url, headers, shown: withoutSecrets(written.replace(/[ "]/g, encodeURIComponent)) };
}

/** What fills a placeholder stays within its part of the URL, unless it stands for the whole. */
export function filledUrl(template: Template, valueOf: (each: Placeholder) => string): string {
  if (template.parts.length === 1) return template.fill(valueOf);
  const hasLogin = /^[^/]*\/\/[^/?#]*@/.test(template.text);
  const textOf = (placeholder: Placeholder, before: string): string => {
    const value = valueOf(placeholder);
    const isBase = before === '' || (!hasLogin && /^https?:\/\/$/i.test(before));
    return placeholder.name === 'env' && isBase ? value : encodeURIComponent(value.toWellFormed());
  };
  const url = template.fill(textOf);
  const sample = segmentsOf(
    template.fill((each, before) => (each.name === 'env' ? textOf(each, before) : 'x')),
  );
  // No encoding protects these: `/users/..` and `/users/` are other resources than one user.
  const stray = segmentsOf(url).find((each, at) => /^\.{0,2}$/.test(each) && each !== sample[at]);
  if (stray === undefined) return url;
  const message = `a part of the URL's path would be ${stray === '' ? 'empty' : quote(stray)}`;
  throw new CapError(message, { code: 'INVALID_URL', hint: 'leave such items out, with `where`' });
}

function segmentsOf(url: string): string[] {
  return url.replace(/[?#].*/s, '').split('/');
}
