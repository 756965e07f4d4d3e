import { existsSync, realpathSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';

import type { CommandDefinition } from '../../../cartridges/commands/definition.js';
import { MAY_SEE_NAMES } from '../../execute/resume/code.js';
import { below, realPath } from '../../io/paths.js';
import { lockFiles, reachedFrom, variablesText, withDepends } from '../code/coverage.js';
import { withImports } from '../code/imports.js';
import {
  expanded,
  isSystemPath,
  languageOfInterpreter,
  type Script,
  sourcesBelow,
} from '../code/references.js';
import type { Code } from '../supplier.js';
import { programOf } from './program.js';

/** A word of a script for `sh -c`, and the `>` before it if the script writes to that file. */
const SHELL_WORD = /(>\s*)?(?:"([^"]*)"|'([^']*)'|([^\s"';|&<>()`]+))/g;

const VARIABLE = /\$\{?([A-Za-z_]\w*)/g;
/** These tell where the project is checked out, or differ with every run. */
const INCIDENTAL = /^(_|PWD|OLDPWD|TMPDIR|RANDOM|SECONDS|PPID|IFS|NF|NR)$/;

/** Finds the code of one command: its definition, its program, and all that its words reach. */
export class CommandCode {
  private readonly folder: string;
  private own: Promise<Code> | undefined;

  constructor(private readonly definition: CommandDefinition) {
    this.folder = realpathSync(definition.folder);
  }

  /** `given` has the texts of arguments and of `{value}`, which may name files too. */
  async with(given: Readonly<Record<string, string>>): Promise<Code> {
    const { definition, folder } = this;
    const own = await (this.own ??= this.ownCode());
    const { run, args, lines } = definition;
    const words = this.words(given);
    const data = this.pathsIn(words.filter((word, at) => word !== run[at + 1]));
    const files = [...new Set([...own.files, ...reachedFrom(withImports(data), folder)])];
    const folders = [...new Set([...(own.folders ?? []), ...this.foldersAmong(data)])];
    const earlier = own.earlier && {
      files: withImports([programOf(definition) ?? '', ...this.pathsIn(words)]),
      text: this.text({ run, args, folder: definition.folder, lines }),
    };
    const coversMore = folders.length > 0 || files.some((file) => !earlier?.files.includes(file));
    return { ...own, files, folders, earlier: coversMore ? undefined : earlier };
  }

  private ownCode(): Promise<Code> {
    const { definition, folder } = this;
    const { run, args, lines, version, depends } = definition;
    const variables = variablesIn(run.join('\n'));
    const text = this.text({ run, args, lines, version }) + variablesText(variables);
    if (version !== undefined)
      return withDepends({ files: [], root: folder, text }, depends, folder);
    const program = programOf(definition) ?? '';
    const named = this.pathsIn([...run.slice(1), ...run.slice(1).map(expanded)]);
    // A program of the system's is not read for what it calls.
    const isOwn = run[0].includes('/') || below(definition.folder, program) !== undefined;
    const all = withImports([program, ...named]);
    const scripts = withImports([...(isOwn ? [program] : []), ...named]);
    // To `jq`, a dot is no folder. To others it is the project, of which only the scripts count.
    if (run.includes('.') && !/^[jy]q$/.test(basename(run[0])))
      scripts.push(...sourcesBelow(folder));
    const files = [
      ...new Set([...all, ...reachedFrom(scripts, folder, this.scripts()), ...lockFiles(folder)]),
    ];
    const code = { files, folders: this.foldersAmong(named), root: folder, text };
    return withDepends(
      { ...code, earlier: variables.length === 0 ? code : undefined },
      depends,
      folder,
    );
  }

  /** The words as a shell would read them, and as the language of the program would. */
  private scripts(): Script[] {
    const { run } = this.definition;
    const path = join(this.folder, 'run');
    const language = languageOfInterpreter(basename(run[0]));
    const line: Script = {
      text: [basename(run[0]), ...run.slice(1)].join(' '),
      language: 'shell',
      path,
    };
    const isInline =
      language && language !== 'shell' && run.some((word) => /^-\w*[cep]$|^--eval$/.test(word));
    return isInline ? [{ text: run.slice(1).join('\n'), language, path }] : [line];
  }

  private words(given: Readonly<Record<string, string>>): string[] {
    const { run, args } = this.definition;
    const valueOf = (whole: string, name: string): string =>
      name === 'value' || (Object.hasOwn(args, name) && !args[name]?.file)
        ? (given[name] ?? args[name]?.default ?? whole)
        : whole;
    return run.slice(1).map((word) => word.replace(/\{([\w-]+)\}/g, valueOf));
  }

  private pathsIn(words: readonly string[]): string[] {
    return words.flatMap(namesIn).map((name) => resolve(this.definition.folder, name));
  }

  /** Not those that hold the project, as `/` and `..` do, nor those for temporary files. */
  private foldersAmong(paths: readonly string[]): string[] {
    const folders = [...new Set(paths)].filter(isFolder).map((path) => realpathSync(path));
    const shared = [tmpdir(), '/tmp', '/var/tmp'].map(realPath);
    return folders.filter(
      (path) =>
        below(path, `${this.folder}/`) === undefined &&
        !shared.includes(path) &&
        !isSystemPath(path),
    );
  }

  private text(facts: object): string {
    const { definition } = this;
    const text = JSON.stringify({ ...facts, in: definition.in, out: definition.out });
    return seesNames(definition) ? `${text} ${MAY_SEE_NAMES}` : text;
  }
}

function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

/** A name in lower case that the environment lacks, or one that the script sets, is the script's own. */
function variablesIn(text: string): string[] {
  const names = Array.from(text.matchAll(VARIABLE), ([, name = '']) => name);
  const isOutside = (name: string): boolean =>
    name in process.env || (name === name.toUpperCase() && !text.includes(`${name}=`));
  return names.filter((name) => !INCIDENTAL.test(name) && isOutside(name));
}

/** These paths are named after what the command was given. */
function seesNames({ run, args, out }: CommandDefinition): boolean {
  const files = Object.keys(args).filter((name) => args[name]?.file);
  const named = ['input', 'inputs', ...files, ...(out.type === 'same' ? ['output'] : [])];
  return named.some((name) => run.some((word) => word.includes(`{${name}}`)));
}

/** Naming too much only costs work, so `--file=a`, `-fa`, `@a` and `png:a` all count. */
function namesIn(word: string): string[] {
  const inside = [...word.matchAll(SHELL_WORD)].flatMap(([, written, double, single, bare]) =>
    written ? [] : [double ?? single ?? bare ?? ''],
  );
  return [word, ...inside].flatMap((name) => [
    name,
    name.replace(/^(-[^=]*=|-\w|@)/, ''),
    ...name.split(/[=:,]/),
  ]);
}
