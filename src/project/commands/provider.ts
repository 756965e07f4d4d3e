import { commandsCartridge } from '../../../cartridges/commands/cartridge.js';
import type {
  CommandDefinition,
  CommandsPreamble,
} from '../../../cartridges/commands/definition.js';
import { variablesNamedBy, workingFolder } from '../../../cartridges/commands/environment.js';
import type { Cap } from '../../caps/cap.js';
import { type Manifest, parseManifest } from '../../caps/manifest.js';
import { statIfExists } from '../../io/paths.js';
import { Problems } from '../../notation/problems.js';
import type { Command } from '../../process/group.js';
import { preambleOf } from '../../process/preamble.js';
import { ProgramStarter } from '../../process/program-starter.js';
import type { Reaper } from '../../process/reaper.js';
import { launchChild } from '../../relay/child.js';
import type { Transport, TransportEvents } from '../../relay/provider.js';
import { Cartridge } from '../../sdk/cartridge.js';
import type { Config } from '../config.js';
import { ownCommand, type OwnPrograms } from '../own-programs.js';
import type { Code, ExpectedStep, CartridgeProvider } from '../provider.js';
import type { CommandCode } from './code.js';
import { launcherWords } from './launcher-words.js';
import { missingProgram, programOf } from './program.js';
import { readCommand } from './table.js';

/** Node starts a child by a fork, which takes longer the more memory and threads the parent has. */
const LIGHT = ['--max-semi-space-size=1', '--v8-pool-size=1', '--single-threaded-gc'];

/** The commands of a `capdag.toml`, served by the bundled `commands` cartridge. */
export class CommandProvider implements CartridgeProvider {
  readonly manifest: Manifest;
  readonly origin: string;
  readonly readsFiles: boolean;
  readonly kind = 'commands';
  private found: Pick<CommandsPreamble, 'launcher'> | undefined;
  readonly definitions: readonly CommandDefinition[];
  private readonly codes = new Map<CommandDefinition, CommandCode>();
  private steps: readonly ExpectedStep[] = [];

  constructor(
    private readonly config: Config,
    private readonly own: OwnPrograms,
    private readonly reaper: Reaper,
  ) {
    this.readsFiles = own.isPrivate === true;
    const { commands, folder, path } = config;
    this.origin = path;
    this.definitions = commands.keys.map((name) =>
      readCommand(commands, name, folder, own.secrets),
    );
    const cartridge = new Cartridge(
      commandsCartridge(this.definitions, new ProgramStarter(reaper)),
    );
    this.manifest = parseManifest(JSON.parse(JSON.stringify(cartridge.manifest())));
  }

  get forks(): boolean {
    return this.launcher === undefined;
  }

  /** Finding out takes a moment, which a run without commands is spared. */
  private get launcher(): readonly string[] | undefined {
    return (this.found ??= { launcher: launcherWords() }).launcher;
  }

  expect(steps: readonly ExpectedStep[]): void {
    this.steps = steps;
    const problems = new Problems();
    for (const definition of this.definitions) {
      if (this.stepsOf(definition).length === 0) continue;
      const table = this.config.commands.table(definition.name);
      if (!statIfExists(workingFolder(definition))?.isDirectory()) {
        const problem = `names ${definition.cwd}, which is not a folder`;
        problems.attempt(() => table.refuse('cwd', problem, `paths start at ${this.origin}`));
      } else if (!programOf(definition)) {
        problems.add(missingProgram(definition).with({ at: table.spanOf('run') }));
      }
    }
    problems.throwIfAny();
  }

  requireVariables(): void {
    const problems = new Problems();
    for (const definition of this.definitions.filter((each) => this.stepsOf(each).length > 0)) {
      const table = this.config.commands.table(definition.name);
      for (const [key, names] of Object.entries(variablesNamedBy(definition))) {
        for (const name of new Set(names.filter((each) => process.env[each] === undefined))) {
          const problem = `has {env.${name}}, which stands for a variable that is not set`;
          problems.attempt(() => table.refuse(key, problem, `set ${name}`));
        }
      }
    }
    problems.throwIfAny();
  }

  warmUp(): boolean {
    const { prewarmed, args } = this.command();
    prewarmed?.become(args);
    return prewarmed !== undefined;
  }

  async launch(events: TransportEvents): Promise<Transport> {
    const transport = await launchChild(this.command(), this.reaper, events);
    const { launcher, readsFiles } = this;
    const definitions = this.definitions.map((each) => ({ ...this.widened(each), readsFiles }));
    transport.write(preambleOf({ definitions, launcher } satisfies CommandsPreamble));
    return transport;
  }

  async codeOf(cap: Cap, args: Readonly<Record<string, string>>): Promise<Code> {
    const definition = this.definitions.find(({ name }) => cap.aliases.includes(name));
    if (definition === undefined) return { files: [], text: '' };
    const { CommandCode } = await import('./code.js');
    if (!this.codes.has(definition)) this.codes.set(definition, new CommandCode(definition));
    return this.codes.get(definition)!.with(args);
  }

  private command(): Command {
    const command = ownCommand({ ...this.own, isPrivate: false }, 'cartridge-commands.cjs');
    return this.forks ? { program: command.program, args: [...LIGHT, ...command.args] } : command;
  }

  private stepsOf({ name }: CommandDefinition): ExpectedStep[] {
    return this.steps.filter(({ cap }) => cap.aliases.includes(name));
  }

  /** A feed never frees its slot, so each one raises the default concurrency by one. */
  private widened(definition: CommandDefinition): CommandDefinition {
    const isStated = this.config.commands.table(definition.name).value('concurrency') !== undefined;
    if (isStated || !definition.live || definition.in.type !== 'void') return definition;
    const feeds = this.stepsOf(definition).filter(({ bindings }) =>
      bindings.every(({ members }) => members.every(({ kind }) => kind === 'constant')),
    );
    return { ...definition, concurrency: definition.concurrency + feeds.length };
  }
}
