import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { parse } from 'smol-toml';

import { Failure } from '../events/failure.js';
import { statIfExists } from '../io/paths.js';
import { tomlTextOf } from '../project/toml-file.js';
import { decodeIfText } from './data-text.js';
import { CONFIG, type Effects } from './project.js';

/** What would run, for the user to read before it does. */
export interface ConsentRequest {
  /** Each is a phrase, such as "runs the command `flip`". */
  readonly reasons: readonly string[];
  /** The code and commands. They are a model's text, so escape them for a terminal. */
  readonly files: readonly { readonly path: string; readonly text: string }[];
}

/** Asks the user before a run, about what has not had a yes already. */
export class Consent {
  /** The reasons and the contents that have had a yes. */
  private readonly allowed = new Set<string>();

  constructor(
    private readonly folder: string,
    /** Its keys are the paths that the model has written. */
    private readonly written: ReadonlyMap<string, unknown>,
    private readonly ask: (request: ConsentRequest) => Promise<boolean>,
  ) {}

  /** Throws on a no. */
  async require({ reasons, files: named }: Effects): Promise<void> {
    if (reasons.length === 0) return;
    // Code can import or run any file, so all that the model wrote is shown with it.
    const fresh = [...new Set([...named, ...this.written.keys()])]
      .filter((path) => statIfExists(join(this.folder, path))?.isFile())
      .map((path) => ({
        path,
        text: decodeIfText(readFileSync(join(this.folder, path))) ?? '[not text]',
      }))
      .map((file) => ({ file, key: this.keyOf(file.path, file.text) }))
      .filter(({ key }) => key !== undefined && !this.allowed.has(key));
    if (fresh.length === 0 && reasons.every((reason) => this.allowed.has(reason))) return;
    if (!(await this.ask({ reasons, files: fresh.map(({ file }) => file) }))) {
      throw new Failure({
        kind: 'NotAllowed',
        message: `the user has not allowed this run, which ${reasons.join(', and ')}`,
        hint: 'use only bundled caps other than `fetch` and `open`, with no `modules` in capdag.toml, or tell the user why more is needed',
      });
    }
    for (const key of [...reasons, ...fresh.map(({ key }) => key!)]) this.allowed.add(key);
  }

  /** Saving a test changes capdag.toml, but not what runs. One with only tests has no key. */
  private keyOf(path: string, text: string): string | undefined {
    if (path !== CONFIG) return `${path}\0${text}`;
    try {
      const values = { ...parse(tomlTextOf(join(this.folder, path))), tests: undefined };
      return Object.keys(values).length > 1 ? `${path}\0${JSON.stringify(values)}` : undefined;
    } catch {
      return `${path}\0${text}`;
    }
  }
}
