import { didYouMean } from '../events/suggest.js';
import { atMost, choice, flag, limited, required, seconds } from './toml-keys.js';
import { table, text, texts, times } from './toml-keys.js';
import { isTable } from './toml-table.js';

/* The keys of `[schedules.NAME]`. Only `src/schedule` reads a table with them. */

/** How a turn can end. The last two start no run. */
export const TURN_OUTCOMES = [
  'completed',
  'tolerated',
  'failed',
  'stopped',
  'aborted',
  'lost',
  'skipped',
  'missed',
] as const;
export type TurnOutcome = (typeof TURN_OUTCOMES)[number];

export const SCHEDULE_NAME = [
  /^\w[\w-]{0,63}$/,
  'is no name of a schedule',
  'a name has up to 64 letters, digits, _ and -, and does not start with -',
] as const;
export const ENV_PLACEHOLDER = /\{env\.([A-Za-z_]\w*)\}/g;

const ADDRESS = /^[^\s@<>(),;:"\\]+@[^\s@<>(),;:"\\]+$/;
/** A shorter value, such as a port, is too likely to be ordinary text. */
export const MIN_SECRET_LENGTH = 8;

export const NOTIFY_KEYS = {
  on: limited(
    texts('The outcomes to tell of. The default is ["failed"], which covers aborted and lost too.'),
    { items: { enum: TURN_OUTCOMES } },
    (words) => {
      const odd = words.find((word) => !TURN_OUTCOMES.includes(word as TurnOutcome));
      const all = `the outcomes are ${TURN_OUTCOMES.join(', ')}`;
      return odd !== undefined && [`cannot have "${odd}"`, didYouMean(odd, TURN_OUTCOMES, all)];
    },
  ),
  webhook: limited(
    text('A URL that is sent JSON. {env.NAME} stands for a variable.'),
    {},
    (url) =>
      (!/^(https?:\/\/\S|\{env\.)/i.test(url) || /[{}]/.test(url.replace(ENV_PLACEHOLDER, ''))) && [
        'must be an http or https URL, in which only {env.NAME} is filled in',
        'keep the URL out of this file, as in webhook = "{env.HOOK}"',
      ],
  ),
  email: limited(
    texts('Addresses to write to, by way of the server in CAPDAG_SMTP_URL.'),
    { items: { type: 'string', pattern: ADDRESS.source } },
    (addresses) => {
      const odd = addresses.find((address) => !ADDRESS.test(address));
      return odd !== undefined && [`has "${odd}", which is not one plain address`];
    },
  ),
};

export const SCHEDULE_KEYS = {
  machine: required(
    text('A machine file, or notation in brackets.'),
    'add machine = "NAME.machine"',
  ),
  args: texts("What follows the machine in `capdag run`. {date} and {time} are the turn's."),
  cron: required(
    text('When it runs: minute, hour, day, month and weekday. A sixth field, first, is seconds.'),
    'add cron = "30 2 * * *" for 02:30 every day',
  ),
  timezone: text("A zone such as Europe/Rome. The default is the host's."),
  overlap: choice('For a turn that comes while another is under way. The default is "skip".', [
    'skip',
    'queue',
  ]),
  missed: choice('For turns that passed while no scheduler was up. The default is "skip".', [
    'skip',
    'once',
  ]),
  retries: atMost(100, times('How often a run that failed is started again. The default is 0.')),
  backoff: seconds('Seconds before the first retry. Each later wait is twice as long.'),
  paused: flag('Whether its turns are passed over.'),
  notify: table('Whom to tell how a turn ended.', NOTIFY_KEYS),
};

/** The variables that hold webhooks, which are secrets. It refuses nothing. */
export function webhookVariables(schedules: unknown): string[] {
  return Object.values(isTable(schedules) ? schedules : {})
    .map((each) => isTable(each) && isTable(each.notify) && each.notify.webhook)
    .flatMap((url) => (typeof url === 'string' ? [...url.matchAll(ENV_PLACEHOLDER)] : []))
    .map(([, name]) => name!)
    .filter((name) => (process.env[name] ?? '').length >= MIN_SECRET_LENGTH);
}

/** For the lines of capdag.toml that an error quotes. */
export function withoutWebhooks(toml: string): string {
  const url = /(?<=hook\w{0,9}["']?\s{0,9}=\s{0,9}["']{0,3}\w{1,9}:\/\/)[^\s"']+/gi;
  return toml.replace(url, (secret) => '*'.repeat(secret.length));
}
