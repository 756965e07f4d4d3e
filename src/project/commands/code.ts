import { realpathSync } from 'node:fs';
import { resolve } from 'node:path';

import type { CommandDefinition } from '../../../cartridges/commands/definition.js';
import {
  ownVariables,
  variablesNamedBy,
  workingFolder,
} from '../../../cartridges/commands/environment.js';
import { MAY_SEE_NAMES } from '../../execute/resume/code.js';
import { type Placeholder, Template } from '../../sdk/template.js';
import { lockFiles, variablesText, withDepends } from '../code/coverage.js';
import { Dependencies } from '../code/dependencies.js';
import { withImports } from '../code/imports.js';
import { isFile, languageOfInterpreter } from '../code/names.js';
import type { Code } from '../provider.js';
import { InputScripts } from './input-scripts.js';
import { programOf } from './program.js';

/** Finds the code of one command: its definition, its program, and all that its words reach. */
export class CommandCode {
  private readonly folder: string;
  private readonly cwd: string;
  private readonly env: Readonly<Record<string, string>>;
  private readonly program: string;
  private readonly isDataOnly: boolean;
  private readonly dependencies: Dependencies;
  private own: Promise<Code> | undefined;

  constructor(private readonly definition: CommandDefinition) {
    this.folder = realpathSync(definition.folder);
    this.cwd = realpathSync(workingFolder(definition));
    // What a variable of the host holds is not searched, as it is not without `env`.
    this.env = ownVariables(definition, () => '');
    this.program = programOf(definition) ?? '';
    this.isDataOnly = definition.version !== undefined;
    this.dependencies = new Dependencies(this.folder, { isDataOnly: this.isDataOnly });
  }

  /** `given` has the texts of arguments and of `{value}`, which may name files too. */
  async with(given: Readonly<Record<string, string>>): Promise<Code> {
    const own = await (this.own ??= this.ownCode());
    const { run, folder } = this.definition;
    const words = this.words(given);
    const isFilled = (at: number): boolean => words[at] !== run[at];
    const filled = words.filter((_, at) => isFilled(at));
    if (filled.length === 0) return own;
    // This runs for every item, so other words are read only if they say what a filled one is for.
    const matters = (word: string, at: number): boolean =>
      at === 0 ||
      isFilled(at) ||
      (isFilled(at + 1) && /^-/.test(word)) ||
      !!languageOfInterpreter(word);
    const more = new Dependencies(this.folder, {
      isDataOnly: this.isDataOnly,
      known: this.dependencies,
    });
    await more.addCommand(
      words.map((word, at) => (matters(word, at) ? word : '')),
      this.cwd,
      this.env,
    );
    const files = [...new Set([...own.files, ...more.files])];
    const folders = [...new Set([...(own.folders ?? []), ...more.folders])];
    const code = { ...own, files, folders };
    if (own.earlier === undefined) return code;
    const namesFiles = filesInV1Key(filled, folder).length > 0;
    return withEarlier(code, namesFiles ? this.earlier(words) : own.earlier);
  }

  private async ownCode(): Promise<Code> {
    const { definition, folder, dependencies } = this;
    const { run, args, lines, stdin, version, depends, cwd, env, okExit } = definition;
    await dependencies.addCommand(run, this.cwd, this.env);
    // `PATH` differs between hosts, and the program that it finds counts.
    const named = Object.values(variablesNamedBy(definition))
      .flat()
      .filter((name) => name !== 'PATH');
    const variables = [...dependencies.variables, ...named];
    // A program of the system's is not read for what it calls, only for what it imports.
    const files = this.isDataOnly
      ? dependencies.files
      : new Set([
          ...withImports([this.program]),
          ...dependencies.files,
          ...lockFiles(folder),
          ...lockFiles(this.cwd),
        ]);
    const inputs = this.isDataOnly ? undefined : InputScripts.of(definition, folder, this.cwd);
    const code = {
      ofInputFile: inputs?.codeOf.bind(inputs),
      files: [...files],
      folders: [...dependencies.folders],
      root: folder,
      text:
        this.text({ run, args, lines, stdin, version, cwd, env, okExit }) +
        variablesText(variables),
    };
    const isAsEarlier =
      [version, stdin, cwd, env, okExit].every((each) => each === undefined) &&
      variables.length === 0;
    return withDepends(isAsEarlier ? withEarlier(code, this.earlier(run)) : code, depends, folder);
  }

  private earlier(words: readonly string[]): Code {
    const { run, args, folder, lines } = this.definition;
    return {
      files: withImports([this.program, ...filesInV1Key(words.slice(1), folder)]),
      text: this.text({ run, args, folder, lines }),
    };
  }

  private words(given: Readonly<Record<string, string>>): string[] {
    const { run, args } = this.definition;
    const valueOf = ({ name, text }: Placeholder): string =>
      (name === 'value' || (Object.hasOwn(args, name) && !args[name]?.file)
        ? (given[text] ?? args[text]?.default)
        : undefined) ?? `{${text}}`;
    return [run[0], ...run.slice(1).map((word) => new Template(word).fill(valueOf))];
  }

  private text(facts: object): string {
    const { definition } = this;
    const text = JSON.stringify({ ...facts, in: definition.in, out: definition.out });
    return seesNames(definition) ? `${text} ${MAY_SEE_NAMES}` : text;
  }
}

function withEarlier(code: Code, earlier: Code): Code {
  const covered = new Set(earlier.files);
  const coversMore = code.folders?.length || code.files.some((file) => !covered.has(file));
  return { ...code, earlier: coversMore ? undefined : earlier };
}

/** Whether `run` has a placeholder whose path is named after an input file. */
function seesNames({ run, args, out }: CommandDefinition): boolean {
  const files = Object.keys(args).filter((name) => args[name]?.file);
  const named = ['input', 'inputs', ...files, ...(out.type === 'same' ? ['output'] : [])];
  return named.some((name) => run.some((word) => word.includes(`{${name}}`)));
}

const WORD = /(>\s*)?(?:"([^"]*)"|'([^']*)'|([^\s"';|&<>()`]+))/g;

/**
 * The files that release 0.1.0 took a command's words to name, in its order. They are in the keys of
 * the results that it stored, so this is a part of the store's format and must not be improved.
 */
function filesInV1Key(words: readonly string[], folder: string): string[] {
  const inside = (word: string): string[] =>
    [...word.matchAll(WORD)].flatMap(([, written, double, single, bare]) =>
      written ? [] : [double ?? single ?? bare ?? ''],
    );
  const names = words
    .flatMap((word) => [word, ...inside(word)])
    .flatMap((name) => [name, name.replace(/^(-[^=]*=|-\w|@)/, ''), ...name.split(/[=:,]/)]);
  return [...new Set(names)].map((name) => resolve(folder, name)).filter(isFile);
}
