import * as v from 'valibot';

import type { Need } from '../../project/needs/need.js';
import { endpoint } from './endpoint.js';
import type { Saved } from './files.js';

const MEMBER = { role: 'member' } as const;

export interface PythonSetting {
  /** `python` in the project's capdag.toml, or empty. */
  readonly written: string;
  /** The interpreter that follows from it. */
  readonly program: string;
  /** Undefined until the project is trusted, since it takes starting that program. */
  readonly found: Need | undefined;
}

export const getPython = endpoint<PythonSetting>('GET', '/api/settings/python', MEMBER)({});

/** An empty text removes the key. */
export const setPython = endpoint<Saved>(
  'POST',
  '/api/settings/python',
  MEMBER,
)({
  python: v.pipe(v.string(), v.trim(), v.regex(/^\P{Cc}*$/u, 'it has a control character')),
});

export const getCommitOnSave = endpoint<boolean>('GET', '/api/settings/commit', MEMBER)({});

export const setCommitOnSave = endpoint<void>(
  'POST',
  '/api/settings/commit',
  MEMBER,
)({
  isOn: v.boolean(),
});

export interface Environment {
  readonly needs: readonly Need[];
  /** The modules that are not looked at until the project is trusted. */
  readonly notLoaded: readonly string[];
}

/** What a machine needs of this host. Its text need not have been saved. */
export const getEnvironment = endpoint<Environment>('POST', '/api/environment', {
  ...MEMBER,
  maxBytes: 4 << 20,
})({ path: v.string(), text: v.string() });
