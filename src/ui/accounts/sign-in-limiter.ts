import { isIPv6 } from 'node:net';

import { type Clock, systemClock } from '../../async/clock.js';
import { KeyedMutex } from '../../async/keyed-mutex.js';
import { Failure } from '../../events/failure.js';
import { tokenDigest } from './accounts.js';

/** After `burst` wrong passwords, one more may be tried every `everyMs`. */
interface Limit {
  readonly burst: number;
  readonly everyMs: number;
}

/* The first is the tightest, so that one address cannot use up all the attempts at a name. */
const NAME_AT_ADDRESS: Limit = { burst: 5, everyMs: 30_000 };
const NAME: Limit = { burst: 20, everyMs: 10_000 };
const ADDRESS: Limit = { burst: 20, everyMs: 5000 };
const MAX_WAITING = 32;

interface Attempt {
  readonly name: string;
  readonly address: string;
  /** The account has a session from this address, so that guesses from others do not hold it up. */
  readonly isKnownAddress: boolean;
}

/**
 * Limits the guessing of passwords, and the work that it costs. Its memory is bounded too: a key is
 * added only for a check that runs, and is dropped within minutes.
 */
export class SignInLimiter {
  /** For each key, when all its attempts will have been forgotten. */
  private readonly clearAt = new Map<string, number>();
  private readonly turns = new KeyedMutex<'check'>();
  private waiting = 0;

  constructor(private readonly clock: Pick<Clock, 'now'> = systemClock) {}

  /** Runs `check`, one at a time, or throws `Throttled`. An attempt that succeeds is not counted. */
  async attempt(attempt: Attempt, check: () => Promise<boolean>): Promise<boolean> {
    const [now, limits] = [this.clock.now(), limitsOf(attempt)];
    for (const [key, time] of this.clearAt) if (time <= now) this.clearAt.delete(key);
    const waits = limits.map(
      ([key, { burst, everyMs }]) => (this.clearAt.get(key) ?? now) - now - (burst - 1) * everyMs,
    );
    const seconds = Math.ceil(Math.max(...waits, this.waiting < MAX_WAITING ? 0 : 5000) / 1000);
    if (seconds > 0) {
      const message = `there have been too many attempts: try again in ${seconds} s`;
      throw new Failure({ kind: 'Throttled', message, retryAfter: seconds });
    }
    const count = (attempts: number): void => {
      for (const [key, { everyMs }] of limits)
        this.clearAt.set(key, (this.clearAt.get(key) ?? now) + attempts * everyMs);
    };
    // Counted first, so that attempts made at once do not all pass.
    count(1);
    const { due, release } = this.turns.take('check');
    this.waiting++;
    try {
      await due;
      const isRight = await check();
      if (isRight) count(-1);
      return isRight;
    } finally {
      this.waiting--;
      release();
    }
  }
}

function limitsOf({ name, address, isKnownAddress }: Attempt): [key: string, Limit][] {
  const [who, where] = [tokenDigest(name.toLowerCase()), networkOf(address)];
  const limits: [string, Limit][] = [
    [`${who} ${where}`, NAME_AT_ADDRESS],
    [where, ADDRESS],
  ];
  return isKnownAddress ? limits : [...limits, [who, NAME]];
}

/** One host may use any of the IPv6 addresses that share their first 64 bits. */
function networkOf(address: string): string {
  if (!isIPv6(address)) return address;
  const [head = [], tail = []] = address.split('::').map((part) => part.match(/[^:]+/g) ?? []);
  const zeros = Array<string>(8 - head.length - tail.length).fill('0');
  return [...head, ...zeros, ...tail].slice(0, 4).join(':');
}
