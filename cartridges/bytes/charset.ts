import { CapError } from 'capdag/sdk';

import { badArgument } from '../common/arguments.js';
import { quote } from '../common/strings.js';
import { type Body, peek } from './peek.js';

export interface TextWanted {
  /** Overrides the charset that the response declares. */
  readonly encoding: string | undefined;
  /** Other steps read the same value as bytes, so it must not change. */
  readonly alsoBytes: boolean;
}

const MARKUP = /^\s*[\w.-]+\/(?:html|(?:[\w.-]+\+)?xml)\s*(?:;|$)/i;
/** HTML and XML declare their charset within this. Other texts can have only a BOM. */
const [MARKUP_START_BYTES, BOM_BYTES] = [1024, 3];
const DECLARATION =
  /(<\?xml\s[^<>]*?encoding\s*=\s*["']|<meta\s[^<>]*?charset\s*=\s*["']?)[\w:.-]+/gi;

/** A body as UTF-8, from the charset that it declares. */
export async function* asUtf8(
  sent: Body,
  contentType: string,
  { encoding, alsoBytes }: TextWanted,
  shown: string,
): AsyncGenerator<Uint8Array, void> {
  const isMarkup = MARKUP.test(contentType);
  const label = encoding ?? /;\s*charset\s*=\s*["']?([\w:.-]+)/i.exec(contentType)?.[1];
  // Most bodies are UTF-8 already, and need neither sniffing nor the libraries.
  if (label === undefined ? !isMarkup : /^utf-?8$/i.test(label)) return yield* sent;
  const { getEncoding } = await import('encoding-sniffer');
  const { labelToName, TextDecoder } = await import('@exodus/bytes/encoding.js');
  if (encoding !== undefined && !labelToName(encoding)) {
    const hint = 'try utf-8, windows-1252 or shift_jis';
    throw badArgument('encoding', `names no known encoding: ${quote(encoding)}`, hint);
  }
  const [start, body] = await peek(sent, isMarkup ? MARKUP_START_BYTES : BOM_BYTES);
  const charset = getEncoding(start, {
    transportLayerEncodingLabel: label,
    defaultEncoding: 'utf-8',
  });
  if (charset === 'UTF-8') return yield* body;

  const decode = decoderOf(() => new TextDecoder(charset, { fatal: true }), charset, shown);
  let isFirst = true;
  for await (const piece of body) {
    let text = decode(piece);
    if (alsoBytes && !Buffer.from(text).equals(piece)) {
      const message = `${shown} is ${charset} text, so the steps that read it as text need other bytes than those that read it as bytes`;
      const hint = 'give each kind of reader a `fetch` step of its own';
      throw new CapError(message, { code: 'TEXT_AND_BYTES', hint });
    }
    // A parser that believed the old declaration would decode the text a second time.
    if (isFirst && isMarkup && !alsoBytes) {
      const head = text.slice(0, MARKUP_START_BYTES);
      text = head.replace(DECLARATION, '$1utf-8') + text.slice(head.length);
    }
    isFirst = false;
    yield Buffer.from(text);
  }
  yield Buffer.from(decode(undefined));
}

/** Decodes one piece after another, and then `undefined` for the end. */
function decoderOf(
  create: () => InstanceType<typeof TextDecoder>,
  charset: string,
  shown: string,
): (piece: Uint8Array | undefined) => string {
  let decoder: ReturnType<typeof create> | undefined;
  return (piece) => {
    try {
      return (decoder ??= create()).decode(piece, { stream: piece !== undefined });
    } catch {
      const hint = 'name its encoding in the step, as in encoding="windows-1252"';
      throw new CapError(`${shown} is not ${charset} text`, { code: 'BAD_ENCODING', hint });
    }
  };
}
