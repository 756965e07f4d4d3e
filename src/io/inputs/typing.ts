import { MediaUrn } from '../../caps/media-urn.js';
import { Failure } from '../../events/failure.js';
import { code } from '../../notation/refuse.js';
import { FEED_CONTENT } from '../../stream/live-selector.js';
import { extensionOf, fit, knownType, TEXT } from './file-type.js';
import { filesOf, type Part } from './input.js';

const OVERRIDE = 'if it is that all the same, say so with --from TYPE';

/** Decides what type the values of one input have, and refuses those that do not fit. */
export class InputTyping {
  private readonly byExtension = new Map<string, MediaUrn | undefined>();

  constructor(
    private readonly input: string,
    private readonly own: MediaUrn,
    private readonly lines: boolean,
    /** What `--from` says, which no extension then overrides. */
    private readonly stated: MediaUrn | undefined,
  ) {}

  /** The type of them all, or nothing if that is just the input's own. */
  async typeOf(parts: readonly Part[]): Promise<MediaUrn | undefined> {
    const types = new Set<MediaUrn>();
    if (this.stated) {
      types.add(await this.fitted(this.stated, '--from says', 'name a type that it takes'));
    } else {
      for (const part of parts) for (const type of await this.typesOf(part)) types.add(type);
    }
    if (types.size === 0 || types.has(this.own)) return this.lines ? this.ofLines() : undefined;
    if (this.lines && !this.stated) return this.ofLines();
    const joined = [...types].reduce((all, type) => all.join(type));
    return joined.satisfies(this.own) ? joined : undefined;
  }

  async ofFile(path: string): Promise<MediaUrn> {
    const extension = this.stated ? '' : extensionOf(path);
    if (!this.byExtension.has(extension))
      this.byExtension.set(extension, await knownType(extension));
    const type = this.byExtension.get(extension);
    if (type === undefined) return this.own;
    if (!this.lines) return this.fitted(type, `${path} is`, OVERRIDE);
    if (type.has('enc')) return this.own;
    const message = `--lines takes text, but ${path} is ${code(type)}`;
    throw new Failure({ kind: 'InputTypeMismatch', message, hint: OVERRIDE });
  }

  private async typesOf(part: Part): Promise<MediaUrn[]> {
    if (part.kind === 'list') return [this.own];
    if (part.kind === 'text') {
      return [
        await this.fitted(TEXT, 'it is given text,', `to read a file, write ${this.input}=@PATH`),
      ];
    }
    if (part.kind === 'live') {
      return [await this.fitted(MediaUrn.parse(FEED_CONTENT), 'the feed gives', OVERRIDE)];
    }
    const examples = new Map<string, string>();
    for (const { path } of filesOf([part])) {
      const extension = extensionOf(path);
      if (!examples.has(extension)) examples.set(extension, path);
    }
    const types: MediaUrn[] = [];
    for (const path of examples.values()) types.push(await this.ofFile(path));
    return types;
  }

  private async ofLines(): Promise<MediaUrn | undefined> {
    if (this.stated && !this.stated.isTop) return undefined;
    const type = await this.fitted(TEXT, '--lines gives text,', 'leave out --lines');
    return type === this.own ? undefined : type;
  }

  private async fitted(given: MediaUrn, subject: string, hint: string): Promise<MediaUrn> {
    const type = await fit(given, this.own);
    if (type !== undefined) return type;
    const message = `the input ${code(this.input)} takes ${code(this.own)}, but ${subject} ${code(given)}`;
    throw new Failure({ kind: 'InputTypeMismatch', message, hint });
  }
}
