import { dirname, join } from 'node:path';

import { MAX_PATH, joinAsWritten, UNKNOWN } from './names.js';

/* Reads shell text as a shell would, from top to bottom, but runs nothing and rejects nothing. */

export interface Word {
  /** Without its quotes, and with variables replaced by their values where those are known. */
  readonly text: string;
  /** It has a wildcard outside quotes. */
  readonly isGlob: boolean;
}

export interface ShellCommand {
  /** The `NAME=value` words that come before the program. */
  readonly assignments: Word[];
  readonly words: Word[];
  readonly redirections: { readonly path: string; readonly writes: boolean }[];
  /** The here-document or here-string that it, or its pipeline, is given. */
  input?: string;
  readonly cwd: string;
}

interface HereDocument {
  readonly end: string;
  readonly isQuoted: boolean;
  /** The index of the first command that it is for. */
  readonly from: number;
}

const BLANK = /[ \t\r]+|\\\r?\n|#.*/y;
const REDIRECTION = /[\d&]?>[>|&]?(?!\()|<<[<-]?|<[&>]?(?!\()/y;
const OPERATOR = /;;|[<>]?\(|[;&|)<>\n]/y;
const KEYWORD = /^(if|then|elif|else|while|until|do|time|[!{])$/;
const DECLARES = /^(export|local|readonly|declare|typeset)$/;
const ASSIGNMENT = /[A-Za-z_]\w*=/y;
const MAX_DEPTH = 50;

export class ShellScanner {
  readonly commands: ShellCommand[] = [];
  /** The variables that the text uses before it sets them. */
  readonly variables = new Set<string>();
  private readonly values = new Map<string, string>();
  private at = 0;
  private depth = 0;
  private formerCwd: string;

  /** `args` are `$0`, `$1` and so on. */
  constructor(
    private text: string,
    private readonly script: string,
    private cwd: string,
    args: readonly string[] = [],
  ) {
    this.formerCwd = cwd;
    // After a `shift`, or in a function, `$1` is something else.
    if (!/\b(shift|set --|function)\b|\(\)/.test(text))
      args.forEach((value, at) => this.values.set(String(at), value));
    this.list();
  }

  /** Reads commands up to the end, or to a `)` that closes a substitution. */
  private list(): void {
    const subshells: string[] = [];
    const documents: HereDocument[] = [];
    let command = this.begin();
    let isPattern = false;
    while (this.at < this.text.length) {
      if (this.take(BLANK) || this.redirection(command, documents)) continue;
      const operator = this.take(OPERATOR);
      if (operator === undefined) {
        this.addWord(command);
        const [first, , third] = command.words;
        if (first?.text === 'esac') isPattern = false;
        if (first?.text !== 'case' || third === undefined) continue;
        isPattern = true;
      } else if (isPattern) {
        isPattern = operator !== ')';
      } else {
        this.finish(command);
        if (operator === ')' && subshells.length === 0 && this.depth > 0) return;
        if (operator === ')') this.cwd = subshells.pop() ?? this.cwd;
        if (operator.endsWith('(')) subshells.push(this.cwd);
        if (operator === '\n') for (const each of documents.splice(0)) this.hereDocument(each);
        isPattern = operator === ';;';
      }
      command = this.begin();
    }
    this.finish(command);
  }

  private begin(): ShellCommand {
    return { assignments: [], words: [], redirections: [], cwd: this.cwd };
  }

  private finish(command: ShellCommand): void {
    const [name, ...operands] = command.words.map(({ text }) => text);
    const names = operands.filter((text) => !/^-./.test(text));
    if (name === 'cd' || name === 'pushd' || name === 'popd') {
      const [to = '-'] = names;
      [this.formerCwd, this.cwd] = [
        this.cwd,
        to === '-' ? this.formerCwd : joinAsWritten(this.cwd, to),
      ];
      return;
    }
    const set = name === 'for' ? names.slice(0, 1) : name === 'read' ? names : [];
    for (const each of set) this.values.set(each, UNKNOWN + each);
    this.commands.push(command);
  }

  private addWord({ assignments, words }: ShellCommand): void {
    const assigned = words.length === 0 ? this.take(ASSIGNMENT) : undefined;
    const parts = this.word(assigned === undefined);
    if (assigned !== undefined) {
      const { text = '' } = parts[0] ?? {};
      this.values.set(assigned.slice(0, -1), text.length > MAX_PATH ? UNKNOWN : text);
      assignments.push({ text: assigned + text, isGlob: false });
    }
    for (const word of assigned === undefined ? parts : []) {
      if (words.length > 0 || !(KEYWORD.test(word.text) || DECLARES.test(word.text)))
        words.push(word);
    }
  }

  private redirection(command: ShellCommand, documents: HereDocument[]): boolean {
    const operator = this.take(REDIRECTION);
    if (operator === undefined) return false;
    this.take(BLANK);
    const start = this.at;
    const { text = '' } = this.word(false)[0] ?? {};
    const isQuoted = this.at - start !== text.length;
    if (operator === '<<<') command.input = text;
    else if (operator.startsWith('<<'))
      documents.push({ end: text, isQuoted, from: this.commands.length });
    else command.redirections.push({ path: text, writes: operator.includes('>') });
    return true;
  }

  private hereDocument({ end, isQuoted, from }: HereDocument): void {
    let body = '';
    for (let line; (line = this.take(/[^\n]*\n|[^\n]+/y)) && line.trim() !== end;) body += line;
    const readers = this.commands.slice(from);
    const input = isQuoted ? body : this.inText(body, () => this.quoted(/[^\\$`]+/y));
    for (const command of readers) command.input ??= input;
  }

  /** Several words, if `splits` and a variable outside quotes has blanks in it. */
  private word(splits: boolean, plain = /[^\s;&|<>()'"\\$`]+/y): Word[] {
    const words = [{ text: '', isGlob: false }];
    for (;;) {
      const word = words.at(-1)!;
      const quoted = this.take(/'[^']*'/y)?.slice(1, -1) ?? this.escaped() ?? this.doubleQuoted();
      const bare = quoted === undefined ? (this.take(plain) ?? this.expansion()) : '';
      // Skips a character that nothing else takes, such as a quote that is never closed.
      if (bare === undefined && !this.take(/[^ \t\r\n;&|<>()}]/y)) return words;
      const [first = '', ...rest] = splits ? (bare ?? '').split(/\s+/) : [bare ?? ''];
      word.text += quoted ?? first;
      word.isGlob ||= /[*?[{]/.test(first);
      for (const text of rest) words.push({ text, isGlob: /[*?[{]/.test(text) });
    }
  }

  private escaped(): string | undefined {
    return this.take(/\\(\r\n|[^])/y)?.replace(/^\\(\r?\n)?/, '');
  }

  private doubleQuoted(): string | undefined {
    if (!this.take(/"/y)) return undefined;
    const text = this.quoted(/[^"\\$`]+/y);
    this.take(/"/y);
    return text;
  }

  private quoted(plain: RegExp): string {
    let text = '';
    for (;;) {
      const part = this.take(plain) ?? this.take(/\\(?!["\\$`\n])/y) ?? this.escaped();
      const next = part ?? this.expansion() ?? this.take(/[$`]/y);
      if (next === undefined) return text;
      text += next;
    }
  }

  private expansion(): string | undefined {
    if (this.depth >= MAX_DEPTH) return undefined;
    const simple = this.take(/\$([A-Za-z_]\w*|[\d@*#?$!])/y);
    if (simple) return this.valueOf(simple.slice(1));
    const [start, cwd] = [this.at, this.cwd];
    const opening = this.take(/\$\{[#!]?\w*|\$\(|`[^`]*`/y);
    if (opening === undefined) return undefined;
    this.depth++;
    const count = this.commands.length;
    let value: string | undefined;
    if (opening.startsWith('${')) value = this.parameter(opening.replace(/\W/g, ''));
    else if (opening === '$(') this.list();
    else this.inText(opening.slice(1, -1), () => this.list());
    const source = this.text.slice(start, this.at);
    // In arithmetic, `*` is no wildcard and `>` no redirection.
    if (source.startsWith('$((') && !source.includes('$(', 1)) this.commands.length = count;
    this.depth--;
    this.cwd = cwd;
    return value ?? this.folderFrom(source) ?? `${UNKNOWN}${start}`;
  }

  /** Reads the rest of `${NAME…}`. Of its operators, only a default value is understood. */
  private parameter(name: string): string | undefined {
    const operator = this.take(/:?[-=]/y);
    const [rest] = this.word(false, /[^}'"\\$`]+/y);
    this.take(/\}/y);
    const value = this.valueOf(name);
    if (operator === undefined) return rest?.text ? undefined : value;
    const chosen = value === '' || value === UNKNOWN + name ? (rest?.text ?? '') : value;
    if (operator.endsWith('=')) this.values.set(name, chosen);
    return chosen;
  }

  private valueOf(name: string): string {
    if (name === 'PWD') return this.cwd;
    if (/^[A-Za-z_]/.test(name) && !this.values.has(name)) this.variables.add(name);
    const outside = Object.hasOwn(process.env, name) ? process.env[name] : undefined;
    return this.values.get(name) ?? outside ?? UNKNOWN + name;
  }

  /** The usual ways in which a script finds out where it is. */
  private folderFrom(source: string): string | undefined {
    if (/^\W+pwd\W$/.test(source)) return this.cwd;
    const ups = source.match(/\bdirname\b|%\/\*|\/\.\./g)?.length ?? 0;
    if (ups === 0 || !/\$\{?(0|BASH_SOURCE)/.test(source)) return undefined;
    return join(dirname(this.script), '../'.repeat(ups - 1), '.');
  }

  private inText<T>(text: string, read: () => T): T {
    const outer = [this.text, this.at] as const;
    [this.text, this.at] = [text, 0];
    const result = read();
    [this.text, this.at] = outer;
    return result;
  }

  private take(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.text)?.[0];
    this.at += found?.length ?? 0;
    return found;
  }
}

/** Quotes each word, so that the scanner reads back exactly these words. */
export function shellTextOf(words: readonly string[]): string {
  return words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ');
}
