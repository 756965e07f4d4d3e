import { StreamLanguage, type StreamParser } from '@codemirror/language';
import { javascript, json, typescript } from '@codemirror/legacy-modes/mode/javascript';
import { python } from '@codemirror/legacy-modes/mode/python';
import { shell } from '@codemirror/legacy-modes/mode/shell';
import { standardSQL } from '@codemirror/legacy-modes/mode/sql';
import { toml } from '@codemirror/legacy-modes/mode/toml';
import { yaml } from '@codemirror/legacy-modes/mode/yaml';
import type { Extension } from '@codemirror/state';

/** Only for colours. A wiring alternates between nodes and steps, so the arrows tell them apart. */
const machine: StreamParser<{ arrows: number; depth: number; inText: boolean }> = {
  startState: () => ({ arrows: 0, depth: 0, inText: false }),
  languageData: { commentTokens: { line: '#' }, wordChars: '-' },
  token(stream, state) {
    if (state.inText || stream.eat('"')) {
      stream.match(/^(?:[^"\\]|\\.?)*/);
      state.inText = !stream.eat('"');
      return 'string';
    }
    if (stream.eatSpace()) return null;
    if (stream.match(/^#.*/)) return 'comment';
    if (stream.match(/^-+>/)) {
      state.arrows++;
      return 'operator';
    }
    if (stream.match(/^(?:cap|media):(?:[^\s\]"]|"(?:[^"\\]|\\.)*")*/)) return 'typeName';
    if (stream.match(/^(?:-?\d[\d.]*(?:e[+-]?\d+)?|true|false|null)\b/)) return 'number';
    if (stream.match(/^[A-Za-z_](?:\w|-(?!-*>))*/)) {
      if (stream.match(/^\s*=/, false)) return 'propertyName';
      return state.depth === 1 && state.arrows % 2 === 1 ? 'keyword' : 'variableName';
    }
    const mark = stream.next()!;
    if ('[({'.includes(mark)) state.depth++;
    if ('])}'.includes(mark)) state.depth = Math.max(0, state.depth - 1);
    if (state.depth === 0) state.arrows = 0;
    return 'punctuation';
  },
};

const PARSERS: readonly (readonly [RegExp, StreamParser<unknown>])[] = [
  [/\.machine$/i, machine],
  [/\.[cm]?jsx?$/i, javascript],
  [/\.[cm]?tsx?$/i, typescript],
  [/\.(jsonl?|ndjson)$/i, json],
  [/\.py$/i, python],
  [/\.toml$/i, toml],
  [/\.ya?ml$/i, yaml],
  [/\.(ba)?sh$/i, shell],
  [/\.sql$/i, standardSQL],
];

export function languageOf(path: string): Extension {
  const parser = PARSERS.find(([pattern]) => pattern.test(path))?.[1];
  return parser ? StreamLanguage.define(parser) : [];
}
