import { randomBytes, scrypt } from 'node:crypto';

import { Failure, usage } from '../events/failure.js';
import { SECRET_VARIABLE } from '../process/secret.js';
import type { TomlTable } from '../project/toml-table.js';
import { OPTION_KEYS } from './deploy-keys.js';

const MIN_CHARACTERS = 16;
const HOW_TO_MAKE = '`openssl rand -hex 32` makes a good one';

/** The values removed from the environment, kept for a program that starts a second run. */
const taken = new Map<string, string | undefined>();

/** What the driver and its groups share. No message, log or child process ever gets it. */
export class Secret {
  #text: string | undefined;
  #key: Promise<Buffer> | undefined;
  private readonly variable: string;
  private readonly origin: string;

  /** Takes the variable out of this process's environment, so that no child inherits it. */
  constructor(options: TomlTable) {
    const { secret: written, secret_env: variable } = options.read(OPTION_KEYS);
    if (written !== undefined && variable !== undefined) {
      options.refuse('secret_env', 'cannot be set beside `secret`', 'remove one of them');
    }
    this.variable = variable ?? SECRET_VARIABLE;
    this.origin = written === undefined ? this.variable : '`options.secret`';
    for (const name of [this.variable, SECRET_VARIABLE]) {
      taken.set(name, process.env[name] || taken.get(name));
      delete process.env[name];
    }
    this.#text = written ?? taken.get(this.variable);
  }

  get isSet(): boolean {
    return (this.#text ?? this.#key) !== undefined;
  }

  /** For `launch`, which hands the key to its groups itself. */
  generateIfUnset(): void {
    this.#text ??= randomBytes(32).toString('hex');
  }

  /** For a launched group, which is handed the key. */
  adopt(key: Buffer): void {
    this.#key = Promise.resolve(key);
  }

  /**
   * The key for links and fleets. Deriving it is slow on purpose, so it is done once. Throws
   * synchronously if the secret is missing or short.
   */
  key(): Promise<Buffer> {
    return (this.#key ??= keyFrom(this.checkedText()));
  }

  private checkedText(): string {
    if (this.#text === undefined) {
      const hint = `set it to the same text on every host; ${HOW_TO_MAKE}`;
      throw usage(`groups need a shared secret, and ${this.variable} is not set`, hint);
    }
    if ([...this.#text].length >= MIN_CHARACTERS) return this.#text;
    const message = `the secret in ${this.origin} is too short: it needs ${MIN_CHARACTERS} characters`;
    throw new Failure({ kind: 'InvalidConfig', message, hint: HOW_TO_MAKE });
  }
}

/** Whoever overhears a handshake can try guesses against it, so each guess is made costly. */
export function keyFrom(secret: string): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    scrypt(secret, 'capdag link', 32, (thrown, key) => (thrown ? reject(thrown) : resolve(key)));
  });
}

/** A line that holds no secret or login. `key` is not listed: a user may put a secret there. */
const HARMLESS =
  /^\s*(\[[^=]*|(nodes|endpoint|broker|workdir|workers|emit|collect|\w+_timeout)\s*=[^=@]*|ssh\s*=[^=:]*)$/;

/**
 * A deploy file as an error may quote it. A misspelt key or a broken line may hold the secret too,
 * so every value is starred out unless its line is known to be harmless.
 */
export function conceal(text: string): string {
  const starred = (line: string): string => {
    const key = /^\s*[\w.-]+\s*(?=[=:]|\s["'])=?\s*/.exec(line)?.[0] ?? '';
    return key + '*'.repeat(line.length - key.length);
  };
  return text.replace(/.+/g, (line) => (HARMLESS.test(line) ? line : starred(line)));
}
