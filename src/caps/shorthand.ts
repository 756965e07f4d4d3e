import { UrnError } from './errors.js';
import { MediaUrn } from './media-urn.js';

const NAMED: Readonly<Record<string, string>> = {
  text: 'media:enc=utf8',
  json: 'media:enc=utf8;fmt=json',
  csv: 'media:enc=utf8;fmt=csv',
  bytes: 'media:',
  void: 'media:void',
};

const TEXTUAL = new Set(
  `txt text md markdown rst adoc org tex log csv tsv json jsonl ndjson geojson xml html htm svg css
   yaml yml toml ini cfg conf srt vtt sql sh js mjs cjs jsx ts mts tsx py rb go rs c h cc cpp hpp
   java kt php pl lua diff patch eml ics vcf`.split(/\s+/),
);

export function isTextualExtension(extension: string): boolean {
  return TEXTUAL.has(extension.toLowerCase());
}

export function typeOfExtension(extension: string): MediaUrn {
  const ext = extension.toLowerCase();
  const enc = TEXTUAL.has(ext) ? ';enc=utf8' : '';
  const fmt = ext === 'csv' || ext === 'json' ? `;fmt=${ext}` : '';
  return MediaUrn.parse(`media:ext=${ext}${enc}${fmt}`);
}

/** The file extension for this type, without the dot. */
export function extensionOf(type: MediaUrn): string {
  // A cartridge declares the type, and must not steer a file into another folder with it.
  const tags = [type.value('ext'), type.value('fmt')];
  return tags.find((tag) => tag && /^[\w.+-]+$/.test(tag)) ?? (type.has('enc') ? 'txt' : 'bin');
}

/** The shortest way to write exactly this type. */
export function nameOfType(type: MediaUrn): string {
  const urn = type.toString();
  const ext = type.value('ext') ?? '';
  const isPlain = /^[a-z0-9]+$/.test(ext) && typeOfExtension(ext).toString() === urn;
  return Object.keys(NAMED).find((name) => NAMED[name] === urn) ?? (isPlain ? ext : urn);
}

/** A TYPE as users write it: a media URN, `text`, `json`, `csv`, `bytes`, `void` or an extension. */
export function parseType(written: string): MediaUrn {
  if (written.includes(':')) return MediaUrn.parse(written);
  const name = written.toLowerCase();
  if (Object.hasOwn(NAMED, name)) return MediaUrn.parse(NAMED[name] ?? '');
  const extension = /^\.?([a-z0-9][a-z0-9.+_-]*)$/.exec(name)?.[1];
  if (extension !== undefined) return typeOfExtension(extension);
  const forms = 'text, json, csv, bytes, a file extension or a media URN';
  throw new UrnError('InvalidCharacter', `${JSON.stringify(written)} is not a type; use ${forms}`);
}

/** Whether items of this type can be the lines of one file. */
export function suitsLines(type: MediaUrn): boolean {
  return type.has('enc') && !type.has('ext');
}
