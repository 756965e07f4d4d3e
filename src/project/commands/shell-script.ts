import { basename } from 'node:path';

import { CommandLine, PLACEHOLDERS } from '../../../cartridges/commands/command-line.js';
import { usage } from '../../events/failure.js';

const SHELL = /^(ba|da|z|k|a)?sh$/;
/** These run the rest of their words as they are. */
const WRAPPER = /^(env|nice|ionice|nohup|timeout|time|sudo|stdbuf|setsid|taskset|chrt|flock)$/;
/** In a function, or after `shift` or `set --`, `$1` is something else. */
const CHANGES_PARAMETERS = /\(\s*\)|\b(function|shift)\b|\bset\s+(--|[^-+\s])/;
/** The start of a command that reads all its words as code, or its first word. */
const READS_CODE =
  /(?<=^|[\s;&|(`/])(?:(eval)|trap(?:\s+--)?|(?:ba|da|z|k|a)?sh(?:\s+[-+]\w+(?:\s+pipefail)?)*\s+-[a-z]*c[a-z]*)[ \t]+/g;
const COMMAND_START =
  /(^|[\n;&|(){`!]|\b(if|then|elif|else|while|until|do|command|builtin))[ \t]*$/;
/** In a script, these too start a command that their words name. */
const STARTER =
  /^(xargs|parallel|command|exec|busybox|doas|chroot|unshare|watch|ssh|docker|podman)$/;
/** What may stand before a command's name: a keyword, an assignment or a redirection. */
const BEFORE_NAME = /^(!|if|then|elif|else|while|until|do|\w+=.*|\d*[<>].*)?$/;
const DOCUMENT_START = /^<<-?\s*(['"\\]?)(\w+)/;
const [ARITHMETIC, DOCUMENT, PLAIN_DOCUMENT] = ['((', '<<', "<<'"];

/** The position of the script, if the words have a shell run one with `-c`. */
export function scriptAt(words: readonly string[]): number | undefined {
  const shell = words.findIndex((word) => SHELL.test(basename(word)));
  if (shell < 0 || (shell > 0 && !WRAPPER.test(basename(words[0]!)))) return undefined;
  let hasScript = false;
  for (let at = shell + 1; at < words.length; at++) {
    const word = words[at]!;
    if (!/^[-+]/.test(word)) return hasScript ? at : undefined;
    hasScript ||= /^-[a-z]*c[a-z]*$/i.test(word);
    // As in `-euo pipefail`.
    if (/^[-+][a-z]*o[a-z]*$/i.test(word)) at++;
  }
}

/** Spells the shell's own `${output}` and the like so that they are not taken for placeholders. */
export function withOwnVariables(script: string): string {
  return script.replace(/\$\{(\w+)\}/g, (all, name: string) =>
    PLACEHOLDERS.includes(name) ? `\${${name}%}` : all,
  );
}

/** Moves the placeholders of a shell's script into its parameters, so that no item is read as code. */
export function withParameters(
  words: readonly string[],
  at: number,
  secrets: readonly string[] = [],
): string[] {
  const parameters = words.slice(at + 1);
  const prelude = new Set<string>();
  const [template] = new CommandLine({ run: [words[at]!], args: {}, secrets }).words;
  const prefix = CHANGES_PARAMETERS.test(words[at]!) ? 'capdag_' : '';
  const script = template!.fill(({ name, text }, before) => {
    const reader = name.startsWith('out') ? undefined : readerOfCode(before);
    if (reader !== undefined)
      throw usage(
        `${reader} would run {${text}} as code`,
        `pass it in a variable, as in export v={${text}}; ${reader} 'echo "$v"'`,
      );
    if (!parameters.includes(`{${text}}`, 1)) parameters.push(`{${text}}`);
    const position = parameters.indexOf(`{${text}}`, 1);
    const parameter = `\${${prefix}${position}}`;
    if (prefix) prelude.add(`${prefix}${position}=\${${position}};`);
    const quote = openQuote(before);
    if (quote === PLAIN_DOCUMENT)
      throw usage(
        `{${text}} cannot be filled in a quoted here-document`,
        "write <<END, not <<'END'",
      );
    if (quote === ARITHMETIC || isCompared(words[at]!, text)) prelude.add(numberGuard(parameter));
    return quote === '' || quote === "'" ? `${quote}"${parameter}"${quote}` : parameter;
  });
  return [...words.slice(0, at), [...prelude, script].join(' '), ...parameters];
}

/** The `eval`, `trap` or `sh -c` that would read what follows this start of a script a second time. */
function readerOfCode(start: string): string | undefined {
  const isBare = (at: number): boolean =>
    start[at - 1] !== '\\' && openQuote(start.slice(0, at)) === '';
  for (const { 0: words, 1: isEval, index } of start.matchAll(READS_CODE)) {
    const before = start.slice(0, index);
    const isCommand = words.includes('sh') ? runsNext(before, isBare) : COMMAND_START.test(before);
    if (!isCommand || !isBare(index) || /(^|\s)#.*$/.test(before)) continue;
    const from = index + words.length;
    const ends = start.slice(from).matchAll(isEval ? /[\n;&|<>]/g : /[\s;&|<>]/g);
    if (![...ends].some((end) => isBare(from + end.index))) return words.trim();
  }
}

/** Whether the name that follows this start of a script is run, and is not a mere argument. */
function runsNext(start: string, isBare: (at: number) => boolean): boolean {
  const plain = start
    .replace(/\\\n|[\s;&|]/g, (gap, at: number) => (gap.length > 1 ? ' ' : isBare(at) ? gap : '_'))
    .replace(/\$\(\([^()]*\)\)|\$\([^()]*\)|`[^`]*`/g, '_')
    .replace(/([<>])(&| +)/g, '$1');
  const command = plain.split(/[\n;&|`()]|\{(?=\s)/).at(-1)!;
  // The last word is the folder of the name, if it has one.
  const words = command.split(/\s+/).slice(0, -1);
  if (words.some((word) => /^-(exec|ok)(dir)?$/.test(word))) return true;
  const name = words.find((word) => !BEFORE_NAME.test(word));
  return name === undefined || WRAPPER.test(basename(name)) || STARTER.test(basename(name));
}

/** As in `[[ {} -gt 1 ]]`, whose two sides are arithmetic. */
function isCompared(script: string, placeholder: string): boolean {
  const sides = script.includes('[[')
    ? script.matchAll(/(\S+)\s+-(?:eq|ne|[lg][te])\s+(\S+)/g)
    : [];
  return [...sides].some(([, left, right]) =>
    [left, right].some((side) => side!.includes(`{${placeholder}}`) && !side!.includes(')')),
  );
}

/** A shell evaluates whatever a parameter holds inside `$((…))`, and quotes do not stop that. */
function numberGuard(parameter: string): string {
  const refuse = `printf '%s is not a whole number\\n' "${parameter}" >&2; exit 2`;
  return `case ${parameter} in ''|?*-*|*[!0-9-]*) ${refuse};; esac;`;
}

/** What is open after the start of a script: a quote, `$((` or a here-document. Each `$(` begins anew. */
function openQuote(start: string, outermost = ''): string {
  const quotes = [outermost];
  let isInBackticks = false;
  let document: RegExpExecArray | null = null;
  for (let at = 0; at < start.length; at++) {
    const [char, quote] = [start[at]!, quotes.at(-1)!];
    const isBare = quote === '' || quote === ARITHMETIC;
    if (char === quote) quotes[quotes.length - 1] = '';
    else if (quote === "'") continue;
    else if (char === '\\') at++;
    else if (char === '`') {
      if ((isInBackticks = !isInBackticks)) quotes.push('');
      else if (quotes.length > 1) quotes.pop();
    } else if (char === '(' && (start[at - 1] === '$' || (quote === '' && start[at + 1] === '(')))
      quotes.push(start[at + 1] === '(' ? ARITHMETIC : '');
    else if (char === '(' && isBare) quotes.push(quote);
    else if (char === ')' && isBare && quotes.length > 1) quotes.pop();
    else if (quote !== '') continue;
    else if (`"'`.includes(char)) quotes[quotes.length - 1] = char;
    else if (char === '#' && /[\s;&|(]/.test(start[at - 1] ?? ' '))
      at += /^.*/.exec(start.slice(at))![0].length - 1;
    else if (char === '<' && start[at - 1] !== '<')
      document ??= DOCUMENT_START.exec(start.slice(at));
    else if (char === '\n' && document) {
      const [, quoting, word] = document;
      const end = new RegExp(`\\n\\t*${word}(?=\\n)`).exec(start.slice(at));
      if (!end) return quoting ? PLAIN_DOCUMENT : openQuote(start.slice(at), DOCUMENT);
      at += end.index + end[0].length - 1;
      document = null;
    }
  }
  return quotes.at(-1)!;
}
