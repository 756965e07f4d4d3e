import { MediaUrn } from '../../caps/media-urn.js';
import { Failure } from '../../events/failure.js';
import { code } from '../../notation/refuse.js';
import type { Definitions } from '../../plan/resolve.js';
import { pathExtension, fit, knownType, oneOfEachExtension, TEXT } from './file-type.js';
import type { InputPart } from './input.js';

const OVERRIDE = 'if it is that all the same, say so with --from TYPE';

/** Decides what type the values of one input have, and refuses those that do not fit. */
export class InputTyping {
  private readonly byExtension = new Map<string, MediaUrn>();

  constructor(
    private readonly input: string,
    private readonly own: MediaUrn,
    private readonly lines: boolean,
    /** What `--from` says, which no extension then overrides. */
    private readonly stated: MediaUrn | undefined,
    private readonly definitions: Definitions,
  ) {}

  /** The common type of the parts, or undefined if it is no more specific than the input's own. */
  async typeOf(parts: readonly InputPart[]): Promise<MediaUrn | undefined> {
    const type = await this.common(parts);
    return type !== this.own && type.satisfies(this.own) ? type : undefined;
  }

  async ofFile(path: string): Promise<MediaUrn> {
    const extension = this.stated ? '' : pathExtension(path);
    const type = this.byExtension.get(extension) ?? (await this.ofExtension(extension, path));
    this.byExtension.set(extension, type);
    return type;
  }

  private async ofExtension(extension: string, path: string): Promise<MediaUrn> {
    const known = await knownType(extension);
    const type = this.definitions.fileType?.(extension, known) ?? known;
    if (type === undefined) return this.own;
    if (!this.lines) return this.fitted(type, `${path} is`, this.remedy(extension));
    if (type.has('enc')) return this.own;
    const message = `--lines takes text, but ${path} is ${code(type)}`;
    throw new Failure({ kind: 'InputTypeMismatch', message, hint: this.remedy(extension) });
  }

  /** Nothing is converted implicitly, so a step is often what is missing. */
  private remedy(extension: string): string {
    if (extension === 'gz')
      return 'begin the machine with `gunzip`, and then `lines` for its lines';
    if (/^(zst|xz|bz2|lz4)$/.test(extension)) return 'unpack it first, in a pipe or with a command';
    if (/^[ct]sv$/.test(extension) && this.own.value('fmt') === 'json') {
      return 'begin the machine with `csv-rows`, which makes a record of each row';
    }
    return `leave it out, as a quoted glob can; or, ${OVERRIDE}`;
  }

  private async common(parts: readonly InputPart[]): Promise<MediaUrn> {
    if (this.stated) return this.fitted(this.stated, '--from says', 'name a type that it takes');
    const types: MediaUrn[] = [];
    for (const part of parts) types.push(...(await this.typesOf(part)));
    if (this.lines) return this.fitted(TEXT, '--lines gives text,', 'leave out --lines');
    if (types.length === 0 || types.includes(this.own)) return this.own;
    return [...new Set(types)].reduce((all, type) => all.join(type));
  }

  private async typesOf(part: InputPart): Promise<MediaUrn[]> {
    if (part.kind === 'list' || part.kind === 'watched') return [this.own];
    if (part.kind === 'text' && Buffer.isBuffer(part.text)) return [this.own];
    if (part.kind === 'text') {
      const hint = `to read a file, write ${this.input}=@PATH`;
      return [await this.fitted(TEXT, 'it is given text,', hint)];
    }
    if (part.kind === 'live') {
      const { content } = part.reference;
      if (content === undefined || this.own.has('live')) return [this.own];
      return [await this.fitted(MediaUrn.parse(content), 'the feed gives', OVERRIDE)];
    }
    const types: MediaUrn[] = [];
    for (const path of oneOfEachExtension(part)) types.push(await this.ofFile(path));
    return types;
  }

  private async fitted(given: MediaUrn, subject: string, hint: string): Promise<MediaUrn> {
    const type = await fit(given, this.own);
    if (type !== undefined) return type;
    const message = `the input ${code(this.input)} takes ${code(this.own)}, but ${subject} ${code(given)}`;
    throw new Failure({ kind: 'InputTypeMismatch', message, hint });
  }
}
