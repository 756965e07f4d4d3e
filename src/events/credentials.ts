import { masked, maskedPiece } from './secrets.js';

/** What follows the `//` of a URL, or the opening quote of one that lacks it. */
const AFTER_SCHEME = /(?<=\/\/|^\s{0,9}(?:url|fabric)\s{0,9}=\s{0,9}["'](?!\w{0,9}:\/\/)).*/gm;

/** Masks the logins and queries of URLs in a line that an error message will quote. */
export function withoutCredentials(text: string): string {
  const hide = (secret: string): string => '*'.repeat(secret.length);
  return text.replace(AFTER_SCHEME, (rest) => {
    const login = rest.slice(0, Math.max(0, rest.lastIndexOf('@')));
    const query = login.includes('?') ? /^[^\s"']+|(?<=\?)[^\s"']+/g : /(?<=\?)[^\s"']+/g;
    return hide(login) + rest.slice(login.length).replace(query, hide);
  });
}

/**
 * For an item or a message, which may have been cut short: hides the logins and query values of
 * URLs, declared secrets, and values that are named like secrets. In doubt, more is hidden. Only
 * the first `limit` characters are kept.
 */
export function withoutSecrets(whole: string, limit = Infinity): string {
  const text = whole.length < limit ? masked(whole) : maskedPiece(whole.slice(0, limit));
  // Each rule below needs one of these.
  if (!/[:=?"-]/.test(text)) return text;
  return withoutLogins(withoutSecretFields(text.replace(JSON_EXCERPT, '"…"')))
    .replace(QUERY, withoutQueryValues)
    .replace(LATER_VALUE, '$1…')
    .replace(SECRET_SETTING, '$1$2…')
    .replace(SPACED_SETTING, '$1$2…')
    .replace(SECRET_OPTION, '$1$2…')
    .replace(LOGIN_OPTION, '$1$2…')
    .replace(SECRET_HEADER, '$1…');
}

/** V8 quotes the place of a mistake in JSON, which may begin after the name of a secret. */
const JSON_EXCERPT = /\.{3}".{0,40}"(?:\.{3})?(?= is not valid JSON)/gs;

/** A word with a query, or with a fragment that has values: up to there, and then the rest. */
const QUERY = /(?<![^\s"])([^\s"?]*?(?:\?|#(?=[^\s"=]{0,80}[=?])))([^\s"]*[^\s"'`\\:,.)])/g;
const URL_OR_PATH = /:\\?\/\\?\/|(?:^|['(=])\\?\//;
/** What follows a blank or a quote in a query that was not percent-encoded. */
const LATER_VALUE = /(&[\w.-]{1,80}=)[^\s&"]*[^\s&"'`\\:,.)]/g;

function withoutQueryValues(word: string, path: string, query: string): string {
  if (!URL_OR_PATH.test(path) && !/^\w{1,80}=/.test(query)) return word;
  const hide = (pair: string): string => pair.replace(/^([\w.%$[\]-]{1,80}=(?!=|$))?.+/, '$1…');
  return path + query.split('&').map(hide).join('&');
}

/** Outside JSON only the plainest names count, since `key=` and `token:` are common in messages. */
const NAME = 'password|passwd|passphrase|pwd|secret|token|(?:api|access|private|secret)[_-]?key';
/** A quoted value, with its quote as a group, or else one of this form. */
const valueOr = (bare: RegExp): string => `(?:(\\\\?["'])(?:(?!\\2).)+|${bare.source})`;
const WORD = /[^\s"]*[^\s"'`\\:,.)]/;
/** Between an option and its value, in a command line or in a list of words. */
const GAP = `(?: {1,9}|["'], ?)`;

const SECRET_SETTING = new RegExp(`((?:${NAME})=(?! ))${valueOr(/[^\s&"]*[^\s&"'`\\:,.)]/)}`, 'gi');
/** In a configuration file the value runs to the end of its line. */
const SPACED_SETTING = new RegExp(
  `((?:${NAME})(?:[ \\t]{1,40}=(?![=>])[ \\t]{0,9}|= ))${valueOr(/[^\s"][^\r\n"]*(?<!\\)/)}`,
  'gi',
);
const SECRET_OPTION = new RegExp(
  `((?<![\\w-])(?:--?[\\w-]{0,40}(?:${NAME})|--pass|sshpass -p)${GAP}(?!-|(?:is|must|or|and) )` +
    `|\\b(?:mysql|mariadb)[^\\r\\n|;]{0,200}? -p)${valueOr(WORD)}`,
  'gi',
);
/** As curl's `-u me:pw`, but not as Docker's `-u 1000:1000`. */
const LOGIN_OPTION = new RegExp(
  `((?<![\\w-])(?:-[a-zA-Z]{0,5}[uU]|--(?:proxy-)?user|--auth)(?:=|${GAP})?` +
    `(?=\\\\?["']?(?!\\d+:\\d+\\b|\\w+:\\/\\/)[\\w.@+\\\\$][\\w.@+\\\\$-]{0,80}:))${valueOr(WORD)}`,
  'g',
);
const SECRET_HEADER = /((?:authorization|cookie|api-key|password): )[^\r\n"]*[^\r\n"\\]/gi;

/** Where a URL's authority may begin: after a scheme, or at the start of a text such as `me:pw@host`. */
const AUTHORITY = /:\\?\/\\?\/|^\s*(?!mailto:)(?=[\w.@-]{1,80}:(?!\\?\/\\?\/)[^\s"]*@)/g;
const NUMERIC_HOST = /^(?:\d+(?:\.\d+){3}|\[[\da-f:.]+\])(?::\d+)?(?![^\\/?#])/i;
const HOST_AND_PORT = /^(?:\[[^\]]*\]|[^:]*)(?::\d*(?!\w)|$)/;
/** Keeps the time linear in a long line of URLs. */
const MAX_URL = 2000;

function withoutLogins(text: string): string {
  let [shown, done] = ['', 0];
  for (const { index, 0: lead } of text.matchAll(AUTHORITY)) {
    const start = index + lead.length;
    if (start < done) continue;
    const rest = text.slice(start, start + MAX_URL);
    const before = text.slice(Math.max(0, index - MAX_URL), index);
    const isQuoted = before.lastIndexOf('"') > before.lastIndexOf('\n');
    const length = loginLength((isQuoted ? /^(?:\\.|[^"\r\n])*/ : /^.*/).exec(rest)![0]);
    if (length === 0) continue;
    shown += `${text.slice(done, start)}…`;
    done = start + length;
  }
  return shown + text.slice(done);
}

/**
 * How much to hide of a line that begins with a URL's authority. A password that was not
 * percent-encoded may hold any character, and look like a port and a path, so it ends at the last `@`.
 */
function loginLength(line: string): number {
  const wordEnd = (from: number): number => from + line.slice(from).search(/\\?"|\s|$/);
  const word = line.slice(0, wordEnd(0));
  if (NUMERIC_HOST.test(word)) return 0;
  const authority = /^[^/?#]*/.exec(word)![0];
  if (!/^[^?#]*:./.test(line.slice(0, word.length + 1))) {
    return Math.max(0, authority.lastIndexOf('@'));
  }
  // Where the colon cannot be a port's, the password may hold blanks, or go on past a cut.
  const mayBePort = HOST_AND_PORT.test(authority);
  const at = (mayBePort ? word : line).lastIndexOf('@');
  if (at < 0) return mayBePort ? 0 : word.length;
  // That `@` may as well lie in a query value, whose rest follows it.
  return /\?|#.*=/.test(line.slice(0, at)) ? wordEnd(at) : at;
}

/** A field's name and its quote, which is escaped or doubled where JSON lies in a string or a cell. */
const FIELD = /(?:[{,]|^|\\n)(?:\s|\\n){0,80}(\\{0,7}(?:""|["']))([^"'\r\n]{1,80}?)\1\s*:\s*/gm;
const SECRET = /token|key|secret|sig|pass|pwd|^pw$|auth|credential|jwt|cookie|session|bearer/i;
/** Ordinary words that happen to match `SECRET`. */
const HARMLESS = /keyword|author(?!i[sz])|design|assign|passenger|signal/gi;

/** As in `{"name":"password","value":…}`, with any kind of quote. */
const NAMING_FIELD = /(?:name|key|field)[\\"']{1,9}\s{0,9}:\s{0,9}[\\"']{1,9}([^"']{1,80})/gi;
const MAX_OBJECT = 400;

function isSecret(name: string): boolean {
  return SECRET.test(name.replace(HARMLESS, '-'));
}

/** Whether the object with a field at `index` has another that names a secret. */
function hasSecretName(text: string, index: number): boolean {
  const before = text.slice(Math.max(0, index - MAX_OBJECT), index + 1);
  const after = text.slice(index + 1, index + MAX_OBJECT);
  // A value may hold a brace too.
  const [rest] = after.split(/\}\s*(?:,\s*\{|[\]}]|$)/, 1);
  const fields = before.slice(before.lastIndexOf('{') + 1) + rest!;
  return [...fields.matchAll(NAMING_FIELD)].some(([, name]) => isSecret(name!));
}

function withoutSecretFields(text: string): string {
  let [shown, done] = ['', 0];
  for (const { index, 0: field, 1: quote = '', 2: name = '' } of text.matchAll(FIELD)) {
    if (index < done) continue;
    if (!isSecret(name) && !(/value$/i.test(name) && hasSecretName(text, index))) continue;
    const start = index + field.length;
    shown += `${text.slice(done, start)}${quote}…${quote}`;
    done = valueEnd(text, start, quote);
  }
  return shown + text.slice(done);
}

/** Where the value that begins at `start` ends, with all that is nested in it. */
function valueEnd(text: string, start: number, quote: string): number {
  const mark = quote.replaceAll('\\', '\\\\');
  const escape = `\\\\{${quote.lastIndexOf('\\') + 2}}`;
  const string = (end: string): string => `${end}(?:${escape}.|(?!${end}).)*(?:${end})?`;
  // Python prints a string in double quotes if it holds a single one.
  const strings = quote === "'" ? `${string(mark)}|${string('"')}` : string(mark);
  const token = new RegExp(`\\w?(?:${strings})|[^\\s,{}[\\]"'\\\\]+|[^]`, 'y');
  token.lastIndex = start;
  let depth = 0;
  for (let found; (found = token.exec(text)?.[0]);) {
    if (found === '{' || found === '[') depth++;
    else if (found === '}' || found === ']') depth--;
    if (depth <= 0) return token.lastIndex;
  }
  return text.length;
}

/** Whether `withoutSecrets` would hide more than the values of a query's ordinary names. */
export function mayHoldSecret(text: string): boolean {
  const rest = text.replace(/[?&]([\w.%[\]-]{1,80})=[^\s&"]*/g, (pair, name: string) =>
    isSecret(name) ? pair : '',
  );
  return masked(text) !== text || withoutSecrets(rest) !== rest;
}
