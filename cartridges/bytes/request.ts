import {
  CapError,
  fieldsOf,
  type Item,
  type Placeholder,
  Template,
  textOf,
  unknownPlaceholder,
} from 'capdag/sdk';

import { badArgument } from '../common/arguments.js';
import { quote, withoutBom } from '../common/strings.js';
import { addressOf, type FetchAddress, filledUrl } from './address.js';

export interface RequestArguments {
  readonly url?: string;
  readonly method?: string;
  readonly headers?: unknown;
}

export interface HttpRequest extends FetchAddress {
  readonly method: string;
  readonly body: { readonly item: Item; readonly type: string } | undefined;
}

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const WITH_BODY = ['POST', 'PUT', 'PATCH'];
/** These describe the connection, or how the body is framed. */
const OWN_HEADERS = /^(content-length|transfer-encoding|connection|keep-alive|upgrade|expect)$/;
const CONTENT_TYPES: Readonly<Record<string, string>> = {
  json: 'application/json',
  jsonl: 'application/x-ndjson',
  csv: 'text/csv; charset=utf-8',
  txt: 'text/plain; charset=utf-8',
};

/** The arguments of `fetch`, checked. They make a request of each input. */
export class RequestTemplate {
  private readonly method: string;
  private readonly url: Template | undefined;
  private readonly headers: readonly (readonly [string, Template])[];

  /** Only `constants` have placeholders: data from a node must not be able to name a secret. */
  constructor(
    { url, method = 'GET', headers = {} }: RequestArguments,
    constants: readonly string[],
    private readonly secrets: readonly string[],
  ) {
    const template = (argument: string, text: string): Template =>
      this.checked(argument, new Template(text, () => constants.includes(argument)));
    this.method = methodOf(method);
    this.url = url === undefined ? undefined : template('url', url.trim());
    this.headers = headersOf(headers).map(([name, text]) => [name, template('headers', text)]);
  }

  /** Throws if a variable that it needs has no value. */
  requireVariables(): void {
    for (const template of [this.url, ...this.headers.map(([, value]) => value)])
      for (const { name, field } of template?.placeholders ?? [])
        if (name === 'env') valueOfVariable(field!);
  }

  /** `extension` is that of the input's type. */
  requestFor(input: Item, extension: string): HttpRequest {
    const { url, method } = this;
    let fields: ((name: string) => string) | undefined;
    const valueOf = ({ name, field }: Placeholder): string => {
      if (name === 'env') return valueOfVariable(field!);
      if (field !== undefined) return (fields ??= fieldsOf(textOf(input)))(field);
      return withoutBom(textOf(input)).replace(/\r?\n$/, '');
    };
    const address = addressOf(url ? filledUrl(url, valueOf) : textOf(input));
    const headers = { ...address.headers };
    for (const [name, template] of this.headers)
      headers[name] = headerValue(name, template.fill(valueOf));
    const hasBody = url !== undefined && WITH_BODY.includes(method);
    const body = hasBody ? { item: input, type: contentType(input, extension) } : undefined;
    return { ...address, method, headers, body };
  }

  private checked(argument: string, template: Template): Template {
    for (const placeholder of template.placeholders) {
      const { name, field, text } = placeholder;
      if (name === 'value' || (name === 'env' && this.secrets.includes(field ?? ''))) continue;
      if (name !== 'env' || field === undefined)
        throw unknownPlaceholder(placeholder, `\`${argument}\``, [
          'value',
          'value.FIELD',
          'env.NAME',
        ]);
      throw new CapError(`\`${argument}\` has {${text}}, but ${field} is not among the secrets`, {
        class: 'user',
        code: 'NOT_A_SECRET',
        hint: `write secrets = ${JSON.stringify([...this.secrets, field])} at the top of capdag.toml, on the host that runs the step`,
      });
    }
    return template;
  }
}

function valueOfVariable(name: string): string {
  const value = process.env[name]?.trim();
  if (value) return value;
  throw new CapError(`the variable ${name} is ${value === undefined ? 'not set' : 'empty'}`, {
    class: 'user',
    code: 'MISSING_SECRET',
    hint: 'export it on the host that runs the step',
  });
}

function methodOf(written: string): string {
  const method = written.trim().toUpperCase();
  if (TOKEN.test(method) && method !== 'CONNECT') return method;
  throw badArgument('method', `must be an HTTP method such as "POST", not ${quote(written)}`);
}

/** No message quotes a value, since it may be a key. */
function headersOf(given: unknown): [name: string, value: string][] {
  const hint = 'write headers={"Accept": "application/json"}';
  if (typeof given !== 'object' || given === null || Array.isArray(given))
    throw badArgument('headers', 'must be a JSON object', hint);
  return Object.entries(given).map(([written, value]: [string, unknown]) => {
    const name = written.toLowerCase();
    if (!TOKEN.test(name))
      throw badArgument('headers', `has ${quote(written)}, which cannot be a header's name`, hint);
    if (OWN_HEADERS.test(name))
      throw badArgument('headers', `has ${written}, which \`fetch\` sets itself`, 'remove it');
    if (typeof value === 'object')
      throw badArgument('headers', `must have a text for ${written}`, hint);
    return [name, (value as string | number | bigint | boolean).toString()];
  });
}

/** As UTF-8, with a character for each byte. */
function headerValue(name: string, text: string): string {
  const value = Buffer.from(text.trim()).toString('latin1');
  if (/^[\t -~\x80-\xff]*$/.test(value)) return value;
  const message = `the header ${name} would have a line break or a control character`;
  throw new CapError(message, { code: 'INVALID_HEADER' });
}

/** JSON that was read as a line of text is still sent as JSON. */
function contentType(input: Item, extension: string): string {
  const isText = extension === 'txt' || extension === 'bin';
  const type = isText && isJsonContainer(input) ? 'json' : extension;
  return CONTENT_TYPES[type] ?? 'application/octet-stream';
}

function isJsonContainer({ content }: Item): boolean {
  if (typeof content !== 'string' && !Buffer.isBuffer(content)) return false;
  try {
    return JSON.parse(content.toString()) instanceof Object;
  } catch {
    return false;
  }
}
