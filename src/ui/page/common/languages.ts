import { StreamLanguage, type StreamParser } from '@codemirror/language';
import { javascript, json, typescript } from '@codemirror/legacy-modes/mode/javascript';
import { python } from '@codemirror/legacy-modes/mode/python';
import { shell } from '@codemirror/legacy-modes/mode/shell';
import { standardSQL } from '@codemirror/legacy-modes/mode/sql';
import { toml } from '@codemirror/legacy-modes/mode/toml';
import { yaml } from '@codemirror/legacy-modes/mode/yaml';
import type { Extension } from '@codemirror/state';

interface MachineState {
  /** Where in `sources -> cap -> targets` the text is. */
  place: 'nodes' | 'cap' | 'after cap';
  braces: number;
  inText: boolean;
}

/** Only for colours and completion. The name of a cap is a `keyword`. */
const machine: StreamParser<MachineState> = {
  startState: () => ({ place: 'nodes', braces: 0, inText: false }),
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
      state.place = state.place === 'nodes' ? 'cap' : 'nodes';
      return 'operator';
    }
    if (stream.match(/^(?:cap|media):(?:[^\s\]"]|"(?:[^"\\]|\\.)*")*/)) return 'typeName';
    if (stream.match(/^(?:-?\d[\d.]*(?:e[+-]?\d+)?|true|false|null)\b/)) return 'number';
    if (stream.match(/^[A-Za-z_](?:\w|-(?!-*>))*/)) {
      if (stream.match(/^\s*=/, false)) return 'propertyName';
      const isCap = state.place === 'cap';
      if (state.braces === 0) state.place = isCap ? 'after cap' : 'nodes';
      return isCap ? 'keyword' : 'variableName';
    }
    const mark = stream.next();
    if (mark === '{') state.braces++;
    if (mark === '}' && state.braces > 0) state.braces--;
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
