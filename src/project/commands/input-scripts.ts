import { realpathSync } from 'node:fs';
import { basename, extname, resolve } from 'node:path';

import { CommandLine } from '../../../cartridges/commands/command-line.js';
import type { CommandDefinition } from '../../../cartridges/commands/definition.js';
import { sourceParts } from '../../../cartridges/commands/source-parts.js';
import { Stamp } from '../../execute/resume/stamp.js';
import { Template } from '../../sdk/template.js';
import { variablesText } from '../code/coverage.js';
import { Dependencies } from '../code/dependencies.js';
import {
  isFile,
  type Language,
  languageOfInterpreter,
  languageOfName,
  statsOf,
} from '../code/names.js';
import type { FileReference } from '../code/references.js';
import type { Code } from '../provider.js';

/** To these programs a script is only bytes. Any other may run it, or read what it imports. */
const READS_BYTES =
  /^(cat|wc|head|tail|[ef]?grep|rg|sed|cut|tr|sort|uniq|diff|cmp|cp|file|stat|ls|echo|basename|base64|gzip|xz|zstd|(md5|sha\d*|b2|ck)sum)$/;
/** A word, its options, and the input file or the shell's parameter that holds it. */
const BEFORE_FILE =
  /([^\s;&|(]+)(?: -\w*[oO] [a-z]+| -(?!\w*c )\S*)* "?(?:\{(?:input|source\.(?:path|name))\}|\$\{?(?:capdag_)?\d)/;
const SCANS_REMEMBERED = 10_000;

/** What one script refers to by itself. */
interface Scan extends Pick<Dependencies, 'files' | 'folders' | 'variables'> {
  readonly scripts: readonly FileReference[];
  readonly stamp: Stamp;
}

/** Finds the code that a command reaches through its input files, as `python3 {source.path}` does. */
export class InputScripts {
  /** Many inputs import the same scripts, so each is read once. */
  private readonly scans = new Map<string, Scan>();
  /** That of the interpreter which is given the file, whatever its name. */
  private readonly language: Language | undefined;
  /** Scripts that are named after the input, as in `python3 {source.dir}/main.py`. */
  private readonly named: readonly Template[];

  private constructor(
    run: readonly string[],
    stdinLanguage: Language | undefined,
    private readonly project: string,
    private readonly cwd: string,
  ) {
    const before = BEFORE_FILE.exec(run.join(' '))?.[1];
    this.language = before === undefined ? stdinLanguage : languageOfInterpreter(before);
    this.named = run
      .filter((word, at) => /^\S*\{source\.\S*$/.test(word) && lastInterpreter(run.slice(0, at)))
      .filter(languageOfName)
      .map((word) => new Template(word));
  }

  /** Nothing if the command cannot run its input. */
  static of(definition: CommandDefinition, project: string, cwd: string): InputScripts | undefined {
    const { run } = definition;
    const line = new CommandLine(definition);
    const getsPath = line.uses('input') || line.fieldsOf('source').length > 0;
    // Any interpreter may run what comes on stdin, even one that is given other code as well.
    const hasInterpreter = run
      .flatMap((word) => word.split(/[\s;&|()'"`]/))
      .some(languageOfInterpreter);
    if (READS_BYTES.test(basename(run[0])) || !(getsPath || hasInterpreter)) return undefined;
    // The words after `-` or a shell's `-s` are arguments of the script on stdin.
    const end = run.findIndex((word) => /^-([aeux]*s[aeux]*)?$/.test(word));
    const stdinLanguage =
      (end < 0 ? undefined : lastInterpreter(run.slice(0, end))) ??
      (getsPath ? undefined : lastInterpreter(run));
    return new InputScripts(run, stdinLanguage, project, cwd);
  }

  /** Without the file itself, whose bytes count as the input's. */
  async codeOf(input: string): Promise<Code | undefined> {
    const own = this.referenceTo(input);
    const named = this.namedAfter(input);
    const queue = new Map([...own, ...named].map((each) => [each.path, each]));
    const files = new Set(named.map(({ path }) => path));
    const [folders, variables] = [new Set<string>(), new Set<string>()];
    for (const reference of queue.values()) {
      const scan = await this.scan(reference);
      for (const path of scan.files) files.add(path);
      for (const path of scan.folders) folders.add(path);
      for (const name of scan.variables) variables.add(name);
      for (const each of scan.scripts) if (!queue.has(each.path)) queue.set(each.path, each);
    }
    for (const { path } of own) files.delete(path);
    if (files.size + folders.size + variables.size === 0) return undefined;
    const text = variablesText([...variables]);
    return { files: [...files], folders: [...folders], root: this.project, text };
  }

  /** Most inputs are data, and their names show it. */
  private referenceTo(input: string): FileReference[] {
    const { language, cwd } = this;
    const stats = statsOf(input);
    if (!stats?.isFile()) return [];
    const isExecutable = (stats.mode & 0o100) !== 0;
    if (!(language ?? languageOfName(input) ?? (isExecutable || extname(input) === ''))) return [];
    return [{ path: realpathSync(input), use: 'code', language, cwd }];
  }

  private namedAfter(input: string): FileReference[] {
    const { named, cwd } = this;
    const parts = new Map(named.length > 0 ? sourceParts(input, cwd) : []);
    return named
      .map((word) =>
        resolve(
          cwd,
          word.fill(({ text }) => parts.get(text)?.texts[0] ?? ''),
        ),
      )
      .filter(isFile)
      .map((path) => ({ path: realpathSync(path), use: 'code', cwd }));
  }

  private async scan(reference: FileReference): Promise<Scan> {
    const key = `${reference.cwd}\0${reference.path}`;
    const known = this.scans.get(key);
    if (known?.stamp.holds()) return known;
    const stamp = new Stamp(reference.path);
    const found = new Dependencies(this.project);
    const scripts = await found.addOneScript(reference);
    const { files, folders, variables } = found;
    const scan = { files, folders, variables, scripts, stamp };
    if (this.scans.size < SCANS_REMEMBERED) this.scans.set(key, scan);
    return scan;
  }
}

/** The language of an interpreter that only options follow, such as `-e` or `-o pipefail`. */
function lastInterpreter(words: readonly string[]): Language | undefined {
  const isOption = (word: string, at: number): boolean =>
    word.startsWith('-') ||
    (/^-([a-z]*o|[WX])$/.test(words[at - 1] ?? '') && !languageOfInterpreter(word));
  return languageOfInterpreter(words.findLast((word, at) => !isOption(word, at)) ?? '');
}
