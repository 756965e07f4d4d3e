import * as v from 'valibot';

import { endpoint, queryNumber, type Refusal } from './endpoint.js';

export const MAX_TEXT_BYTES = 1 << 20;
export const MAX_UPLOAD_BYTES = 256 << 20;

/** A file that can be edited. `text` is exact: it has the file's BOM and line ends. */
export interface EditableFile {
  readonly kind: 'text';
  readonly text: string;
  /** A hash of the content. */
  readonly version: string;
}

export type FileContent =
  | EditableFile
  | { readonly kind: 'missing' | 'folder' | 'large' }
  | { readonly kind: 'link'; readonly target: string }
  | { readonly kind: 'binary' | 'not-utf8'; readonly version: string };

export interface FolderEntry {
  readonly path: string;
  readonly isFolder: boolean;
}

export interface Listing {
  readonly entries: readonly FolderEntry[];
  /** Some entries were left out, or not looked at. */
  readonly hasMore: boolean;
}

export interface Saved {
  /** Why commit on save made no commit. */
  readonly notCommitted?: Refusal;
}

const MEMBER = { role: 'member' } as const;
const WITH_TEXT = { ...MEMBER, maxBytes: 8 * MAX_TEXT_BYTES };
const path = v.string();

/** Null if the file is a text that still has the version `known`. */
export const readFile = endpoint<FileContent | null>(
  'GET',
  '/api/files/read',
  MEMBER,
)({ path, known: v.optional(v.string()) });

/** True as soon as the file is not a text of the version `known`, or false after some seconds. */
export const awaitChange = endpoint<boolean>(
  'GET',
  '/api/files/change',
  MEMBER,
)({ path, known: v.string() });

/** A `Conflict` unless the file still has `version`. With none, the file must not exist. */
export const saveFile = endpoint<Saved & { version: string }>(
  'POST',
  '/api/files/save',
  WITH_TEXT,
)({ path, text: v.string(), version: v.optional(v.string()) });

/** A `Conflict` if the name is taken. The file appears only once it is whole. */
export const uploadFile = endpoint<void>('POST', '/api/files/upload', {
  ...MEMBER,
  maxBytes: MAX_UPLOAD_BYTES,
  takesBytes: true,
})({ path });

export const listFolder = endpoint<Listing>(
  'GET',
  '/api/files/list',
  MEMBER,
)({ path, limit: queryNumber });

/** The files whose paths contain `text`, in any letter case, nearest first. */
export const findFiles = endpoint<Listing>('GET', '/api/files/find', MEMBER)({ text: v.string() });

export const createFolder = endpoint<void>('POST', '/api/files/folder', MEMBER)({ path });

export const renameEntry = endpoint<void>('POST', '/api/files/rename', MEMBER)({ path, to: path });

export const deleteEntry = endpoint<void>('POST', '/api/files/delete', MEMBER)({ path });

/** A key, such as `schedules.nightly.machine`, of the capdag.toml at `file`. */
export interface ConfigReference {
  readonly file: string;
  readonly key: string;
}

/** The keys that name this entry, or something in it. */
export const findUses = endpoint<ConfigReference[]>('GET', '/api/files/uses', MEMBER)({ path });

export interface Example {
  readonly title: string;
  readonly description: string;
  /** Its path in the project, once it has been added. */
  readonly machine: string;
  /** What its inputs start with in the page's forms, by their names. */
  readonly sample?: Record<string, { readonly kind: 'path' | 'text'; readonly value: string }>;
}

export const listExamples = endpoint<Example[]>('GET', '/api/examples', MEMBER)({});

/** Copies an example into the project. Files that are already there stay as they are. */
export const addExample = endpoint<Saved>('POST', '/api/examples/add', MEMBER)({ machine: path });
