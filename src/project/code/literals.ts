import { type Language, MAX_PATH, UNKNOWN } from './names.js';
import { shellTextOf } from './shell.js';

/*
 * Works out the texts in Python, JavaScript and the like, as far as they are made of literals and
 * of variables that were set to literals. A list becomes shell text, since it may be a command.
 */

export interface FunctionCall {
  readonly name: string;
  /** What stands before the dot, as `p` in `p.read_text()`. */
  readonly receiver: string | undefined;
  readonly args: string[];
}

/** One level of brackets, and the expression that is being read in it. */
interface Bracket extends FunctionCall {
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
  readonly calls: FunctionCall[] = [];
  private readonly values = new Map<string, string>();
  private readonly outer: Bracket[] = [];
  private current = bracketOf('');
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
      const { current } = this;
      if (string !== undefined) this.operand(this.contentOf(string));
      else if (name !== undefined) this.name(name, variable(0), back(1), tokens[at + 1]);
      else if (token === '(' || token === '[') this.open(token, back(1), back(2));
      else if (token === ')' || token === ']') this.close(tokens[at + 1]);
      else if (token === '/' || token === '+') {
        current.start += (current.operand ?? '') + (token === '/' ? token : '');
        current.operand = undefined;
      } else if (token !== '.') {
        this.endValue();
        // In Python's `f(path="a")` no variable is set, and in `PATH: str = "a"` it is not `str`.
        const isKeyword = this.language === 'python' && this.outer.length > 0;
        if (token === '=' && (!isKeyword || current.isDefinition))
          current.assignee =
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
    const { current } = this;
    if (before === 'for' || before === 'as' || after === '=>') this.values.delete(name);
    this.receiver = before === '.' ? current.operand : undefined;
    if (before === '.') current.operand = undefined;
    if (this.receiver !== undefined && name !== 'joinpath') this.texts.add(this.receiver);
    if (after !== '=') current.names.push(name);
    if (KEYWORD.test(name) && before !== '.') this.endValue();
    else this.operand((after === '=' ? undefined : this.values.get(variable)) ?? UNKNOWN + name);
  }

  private operand(value: string): void {
    if (this.current.operand !== undefined) this.endValue();
    this.current.operand = value;
  }

  private endValue(): void {
    const { current } = this;
    if (current.operand === undefined && current.start === '') return;
    const joined = current.start + (current.operand ?? '');
    const value = joined.length > MAX_PATH ? UNKNOWN : joined;
    if (current.assignee !== undefined) this.values.set(current.assignee, value);
    if (!JOINS.test(current.name)) this.texts.add(value);
    // The name of a keyword argument is not one of the arguments.
    if (current.names.at(-1) === value.slice(1) || !/^\0\w+$/.test(value)) current.args.push(value);
    current.start = '';
    current.operand = current.assignee = undefined;
  }

  private open(bracket: string, before: string, earlier: string): void {
    const isCall = bracket === '(' && /^\w/.test(before) && this.current.operand !== undefined;
    const name = isCall ? before : this.current.operand === undefined ? bracket : '';
    this.outer.push(this.current);
    this.current = bracketOf(name, isCall ? this.receiver : undefined, earlier === 'def');
  }

  private close(after: string | undefined): void {
    this.endValue();
    const closed = this.current;
    // A parameter hides a variable of the same name.
    if (closed.isDefinition || after === '=>' || after === '{')
      for (const name of closed.names) this.values.delete(name);
    this.current = this.outer.pop() ?? bracketOf('');
    this.current.operand = resultOf(closed);
    if (!closed.isDefinition) this.calls.push(closed);
  }
}

function bracketOf(name: string, receiver?: string, isDefinition = false): Bracket {
  return { name, receiver, isDefinition, args: [], names: [], start: '' };
}

function resultOf({ name, receiver, args }: FunctionCall): string {
  const [first = UNKNOWN] = args;
  if (name === '[') return shellTextOf(args);
  if (name === 'URL' || (name === '(' && args.length === 1)) return first;
  if (!JOINS.test(name)) return UNKNOWN + name;
  const isMethod = name === 'joinpath' || args.length === 0;
  return [...(isMethod ? [receiver ?? '.'] : []), ...args].join('/');
}
