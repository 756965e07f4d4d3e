import { type Language, MAX_PATH, UNKNOWN } from './names.js';
import { shellTextOf } from './shell.js';

/*
 * Works out the texts in Python, JavaScript and the like, as far as they are made of literals and
 * of variables that were set to literals. A list becomes shell text, since it may be a command.
 */

export interface Call {
  readonly name: string;
  /** What stands before the dot, as `p` in `p.read_text()`. */
  readonly receiver: string | undefined;
  readonly args: string[];
}

/** One level of brackets, and the expression that is being read in it. */
interface Frame extends Call {
  readonly isDefinition: boolean;
  /** The variables that stand directly in it. */
  readonly names: string[];
  /** What `/` and `+` have joined so far. */
  start: string;
  operand?: string | undefined;
  assignee?: string | undefined;
}

const STRING = String.raw`[rbfRBF]{0,2}(?:"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)|(?<!\\)(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\`[^\`\n]*\`))`;
const REST = String.raw`(${STRING})|([\w$]+)|[=!<>]=+|[=-]>|>>|\S`;
const HASH_TOKEN = new RegExp(`#.*|${REST}`, 'g');
const SLASH_TOKEN = new RegExp(String.raw`//.*|(?<!\S)/\*[^]*?(?:\*/|$)|${REST}`, 'g');
const JOINS =
  /^(join|joinpath|resolve|Path|PurePath|str|abspath|realpath|fileURLToPath|expanduser)$/;
const KEYWORD = /^(in|return|await|yield|if|else|and|or|of)$/;

export class LiteralScanner {
  /** Every whole text. The pieces that a path is joined from are not among them. */
  readonly texts = new Set<string>();
  readonly calls: Call[] = [];
  private readonly values = new Map<string, string>();
  private readonly outer: Frame[] = [];
  private frame = frameOf('');
  private receiver: string | undefined;

  constructor(
    text: string,
    private readonly language: Language,
  ) {
    this.scan(text);
  }

  private scan(text: string): void {
    const pattern = this.language === 'javascript' ? SLASH_TOKEN : HASH_TOKEN;
    const matches = [...text.matchAll(pattern)].filter(([token]) => !/^(#|\/[/*])/.test(token));
    const tokens = matches.map(([token]) => token);
    matches.forEach(([token, string, name], at) => {
      const back = (count: number): string => tokens[at - count] ?? '';
      // `args.path` is another variable than `path`.
      const variable = (count: number): string =>
        back(count + 1) === '.' ? `${back(count + 2)}.${back(count)}` : back(count);
      const { frame } = this;
      if (string !== undefined) this.operand(this.contentOf(string));
      else if (name !== undefined) this.name(name, variable(0), back(1), tokens[at + 1]);
      else if (token === '(' || token === '[') this.open(token, back(1), back(2));
      else if (token === ')' || token === ']') this.close(tokens[at + 1]);
      else if (token === '/' || token === '+') {
        frame.start += (frame.operand ?? '') + (token === '/' ? token : '');
        frame.operand = undefined;
      } else if (token !== '.') {
        this.endValue();
        // In Python's `f(path="a")` no variable is set, and in `PATH: str = "a"` it is not `str`.
        const isKeyword = this.language === 'python' && this.outer.length > 0;
        if (token === '=' && (!isKeyword || frame.isDefinition))
          frame.assignee =
            back(2) === ':' && /^(str|string|Path)$/.test(back(1)) ? variable(3) : variable(1);
      }
    });
    this.endValue();
  }

  private contentOf(string: string): string {
    const [opening = '', prefix = '', quote = ''] = /^(\w*)("""|'''|.)/.exec(string) ?? [];
    const content = string.slice(opening.length, -quote.length);
    if (quote !== '`' && !/f/i.test(prefix)) return content;
    return content.replace(/\$?\{([^{}]*)\}/g, (_, code: string) => {
      if (!/["']/.test(code)) return this.values.get(code) ?? UNKNOWN + code;
      this.open('(', '', '');
      this.scan(code);
      this.close(undefined);
      return UNKNOWN;
    });
  }

  private name(name: string, variable: string, before: string, after: string | undefined): void {
    const { frame } = this;
    if (before === 'for' || before === 'as' || after === '=>') this.values.delete(name);
    this.receiver = before === '.' ? frame.operand : undefined;
    if (before === '.') frame.operand = undefined;
    if (this.receiver !== undefined && name !== 'joinpath') this.texts.add(this.receiver);
    if (after !== '=') frame.names.push(name);
    if (KEYWORD.test(name) && before !== '.') this.endValue();
    else this.operand((after === '=' ? undefined : this.values.get(variable)) ?? UNKNOWN + name);
  }

  private operand(value: string): void {
    if (this.frame.operand !== undefined) this.endValue();
    this.frame.operand = value;
  }

  private endValue(): void {
    const { frame } = this;
    if (frame.operand === undefined && frame.start === '') return;
    const joined = frame.start + (frame.operand ?? '');
    const value = joined.length > MAX_PATH ? UNKNOWN : joined;
    if (frame.assignee !== undefined) this.values.set(frame.assignee, value);
    if (!JOINS.test(frame.name)) this.texts.add(value);
    // The name of a keyword argument is not one of the arguments.
    if (frame.names.at(-1) === value.slice(1) || !/^\0\w+$/.test(value)) frame.args.push(value);
    frame.start = '';
    frame.operand = frame.assignee = undefined;
  }

  private open(bracket: string, before: string, earlier: string): void {
    const isCall = bracket === '(' && /^\w/.test(before) && this.frame.operand !== undefined;
    const name = isCall ? before : this.frame.operand === undefined ? bracket : '';
    this.outer.push(this.frame);
    this.frame = frameOf(name, isCall ? this.receiver : undefined, earlier === 'def');
  }

  private close(after: string | undefined): void {
    this.endValue();
    const closed = this.frame;
    // A parameter hides a variable of the same name.
    if (closed.isDefinition || after === '=>' || after === '{')
      for (const name of closed.names) this.values.delete(name);
    this.frame = this.outer.pop() ?? frameOf('');
    this.frame.operand = resultOf(closed);
    if (!closed.isDefinition) this.calls.push(closed);
  }
}

function frameOf(name: string, receiver?: string, isDefinition = false): Frame {
  return { name, receiver, isDefinition, args: [], names: [], start: '' };
}

function resultOf({ name, receiver, args }: Call): string {
  const [first = UNKNOWN] = args;
  if (name === '[') return shellTextOf(args);
  if (name === 'URL' || (name === '(' && args.length === 1)) return first;
  if (!JOINS.test(name)) return UNKNOWN + name;
  const isMethod = name === 'joinpath' || args.length === 0;
  return [...(isMethod ? [receiver ?? '.'] : []), ...args].join('/');
}
