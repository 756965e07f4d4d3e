import { withoutCredentials } from '../../events/credentials.js';
import { Failure, usage } from '../../events/failure.js';

const PROVIDERS = {
  anthropic: {
    keys: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'],
    urlVariable: 'ANTHROPIC_BASE_URL',
    url: 'https://api.anthropic.com',
    model: 'claude-opus-5-6',
  },
  openai: {
    keys: ['OPENAI_API_KEY'],
    urlVariable: 'OPENAI_BASE_URL',
    url: 'https://api.openai.com/v1',
    model: 'gpt-5.6-sol',
  },
} as const;

/** A shorter key is a word that stands in for one, and masking it would garble ordinary text. */
const MIN_KEY_LENGTH = 8;
const MAX_REASON_LENGTH = 500;

export interface ModelChoice {
  /** The default is the one whose variables are set, or `openai` if there is a `baseUrl`. */
  readonly provider?: keyof typeof PROVIDERS | undefined;
  readonly model?: string | undefined;
  readonly baseUrl?: string | undefined;
}

/** Which model is asked, where, and with what key. */
export interface ModelEndpoint {
  readonly provider: keyof typeof PROVIDERS;
  readonly model: string;
  readonly url: string;
  /** A local server needs none. */
  readonly key: { readonly variable: string; readonly value: string } | undefined;
}

export function endpointOf(choice: ModelChoice, env = process.env): ModelEndpoint {
  const isSet = (name: string): boolean => Boolean(env[name]?.trim());
  const names = ['anthropic', 'openai'] as const;
  const provider =
    choice.provider ??
    (choice.baseUrl === undefined ? undefined : 'openai') ??
    names.find((name) => PROVIDERS[name].keys.some(isSet)) ??
    names.find((name) => isSet(PROVIDERS[name].urlVariable));
  const hint = 'a local server needs no key: give --base-url URL and --model NAME';
  if (provider === undefined)
    throw usage('there is no key for a model: set ANTHROPIC_API_KEY or OPENAI_API_KEY', hint);
  if (!names.includes(provider)) throw usage(`the provider must be ${names.join(' or ')}`);
  const known = PROVIDERS[provider];
  const url = choice.baseUrl ?? (env[known.urlVariable]?.trim() || known.url);
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url))
    throw usage(`the base URL ${withoutCredentials(url)} is not an http:// or https:// address`);
  const { username, password } = new URL(url);
  if (username || password)
    throw usage('the base URL must not hold a login', `put the key in ${known.keys[0]}`);
  const variable = known.keys.find(isSet);
  if (variable === undefined && url === known.url)
    throw usage(`there is no key for ${provider}: set ${known.keys[0]}`, hint);
  const key = variable && { variable, value: env[variable]!.trim() };
  // `fetch` would quote such a key in its error.
  if (key && /[^ -~]/.test(key.value))
    throw usage(`${key.variable} has a character that no key has, such as a line break`);
  return { provider, model: choice.model ?? known.model, url, key };
}

/** Masks the key of every provider, wherever a sample, a program or a server has repeated it. */
export function withoutKeys(text: string): string {
  return Object.values(PROVIDERS)
    .flatMap(({ keys }) => keys.map((name) => process.env[name]?.trim() ?? ''))
    .filter(({ length }) => length >= MIN_KEY_LENGTH)
    .reduce((shown, key) => shown.replaceAll(key, '***'), text);
}

/** Words what either SDK has thrown, once its own retries are spent. */
export function failureAt(endpoint: ModelEndpoint, thrown: unknown, wasReached: boolean): Failure {
  const { origin } = new URL(endpoint.url);
  const { status } = thrown as { status?: number };
  const reason = withoutKeys(reasonOf(thrown)).replace(/\s+/g, ' ').slice(0, MAX_REASON_LENGTH);
  const fail = (message: string, hint?: string): Failure =>
    new Failure({ kind: 'ModelError', class: 'environment', message, ...(hint && { hint }) });
  if (!wasReached)
    return fail(`cannot reach ${origin}: ${reason}`, 'check the address, and that it is served');
  if (status === undefined) return fail(`the reply from ${origin} broke off: ${reason}`);
  return fail(`${origin} answered ${status}: ${reason}`, hintFor(status, endpoint));
}

function hintFor(status: number, { provider, model, key }: ModelEndpoint): string | undefined {
  if (status === 401 || status === 403) {
    return key
      ? `check the key in ${key.variable}`
      : `it wants a key: set ${PROVIDERS[provider].keys[0]}`;
  }
  if (status === 404) {
    const ending = provider === 'openai' ? 'usually ends in /v1' : 'has no /v1';
    return `check that it has the model ${model}; a base URL for ${provider} ${ending}`;
  }
  return status === 429 || status >= 500 ? 'try again later' : undefined;
}

/** The server's own sentence, or else the first cause. */
function reasonOf(thrown: unknown): string {
  type Body = { message?: unknown; error?: Body } | undefined;
  const body = (thrown as { error?: Body }).error;
  const said = body?.error?.message ?? body?.message;
  if (typeof said === 'string') return said;
  if (!(thrown instanceof Error)) return String(thrown);
  if (thrown.cause instanceof Error) return reasonOf(thrown.cause);
  return thrown.message.replace(/^\d{3} /, '') || String((thrown as { code?: string }).code);
}
