import { ContentBuilder } from '../values/builders.js';
import { Item, type Meta } from '../values/item.js';
import type { SpoolFolder } from '../values/spool-folder.js';
import { BYTES, headSize, headValue, TEXT } from './cbor.js';
import { OPAQUE } from './chunks.js';
import { protocolError } from './frame.js';
import { OpaqueValue } from './opaque-value.js';

/** Below this a copy is cheaper than keeping the whole read buffer alive. */
const COPY_BYTES = 2048;

/** Puts one CBOR value together again from the payloads that it was cut into. */
export class Assembler {
  /** The first bytes of a string's head, while the head is incomplete. */
  private start: Buffer | undefined;
  private body: { readonly content: ContentBuilder; missing: number } | undefined;
  private opaque: OpaqueValue | undefined;
  private meta: Meta | undefined;

  constructor(private readonly folder: SpoolFolder) {}

  get inside(): boolean {
    return this.start !== undefined || this.body !== undefined || this.opaque !== undefined;
  }

  /** Returns the value if this payload completes it. */
  add(payload: Buffer, meta: Meta | undefined, place: number): Item | undefined {
    if (!this.inside) this.meta = meta;
    if (this.body !== undefined) return this.extend(this.body, payload, place);
    if (this.opaque !== undefined) return this.addOpaque(payload, place);
    const bytes = this.start === undefined ? payload : Buffer.concat([this.start, payload]);
    this.start = undefined;
    const first = bytes[0] ?? 0;
    const size = headSize(first);
    const isString = first >> 5 === BYTES || first >> 5 === TEXT;
    if (!isString || size === 0) return this.addOpaque(bytes, place);
    if (bytes.length < size) return this.keepStart(bytes);
    const length = Number(headValue(bytes, 0, size));
    if (bytes.length === size + length) {
      return new Item(contentAfter(bytes, size), place, undefined, this.meta);
    }
    this.body = { content: new ContentBuilder(this.folder), missing: length };
    return this.extend(this.body, bytes.subarray(size), place);
  }

  discard(): void {
    this.body?.content.discard();
    this.start = this.body = this.opaque = undefined;
  }

  private extend(body: NonNullable<Assembler['body']>, part: Buffer, at: number): Item | undefined {
    body.missing -= part.length;
    if (body.missing < 0) throw protocolError('a chunk holds more than one CBOR value');
    body.content.add(part);
    if (body.missing > 0) return undefined;
    this.body = undefined;
    return new Item(body.content.finish(), at, undefined, this.meta);
  }

  private addOpaque(part: Buffer, place: number): Item | undefined {
    const bytes = (this.opaque ??= new OpaqueValue()).add(part);
    if (bytes === undefined) return undefined;
    this.opaque = undefined;
    return new Item(bytes, place, undefined, { ...this.meta, [OPAQUE]: true });
  }

  private keepStart(start: Buffer): undefined {
    this.start = start;
  }
}

/** Short ASCII becomes a string, which costs less to hold and to join than a buffer. */
function contentAfter(bytes: Buffer, start: number): string | Buffer {
  if (bytes.length >= COPY_BYTES) return bytes.subarray(start);
  let bits = 0;
  for (let at = start; at < bytes.length; at++) bits |= bytes[at]!;
  return bits < 0x80 ? bytes.toString('latin1', start) : Buffer.from(bytes.subarray(start));
}
