import { DeployFile } from '../deploy/deploy-file.js';
import { commandOf, describeCommand, type LaunchOptions } from '../deploy/launch/commands.js';
import { GroupLauncher } from '../deploy/launch/launcher.js';
import { escapeControls } from '../events/escape.js';
import { usage } from '../events/failure.js';
import { COMPLETED } from '../events/verdict.js';
import { machineIfReadable } from '../io/machine-file.js';
import { statIfExists } from '../io/paths.js';
import { readConfig } from '../project/config.js';
import { configsBroughtBy } from '../project/included-caps.js';
import { isFlow, machineFolderOf, type RunFlags } from '../command-line/flags.js';
import type { Stdio } from '../command-line/global-flags.js';
import { main as run } from './run.js';
import { CommandSession } from './session.js';

/** `capdag launch`. */
export function main(
  machine: string,
  words: string[],
  flags: RunFlags,
  stdio: Stdio,
): Promise<number> {
  if (flags.dryRun || flags.deploy === undefined) {
    const session = new CommandSession(flags, stdio, 'look');
    return session.run([machine, ...words], async () => {
      const passed = await launchOptions(machine, words, flags);
      for (const group of withGroups(new DeployFile(passed.deploy)).groups) {
        const command = describeCommand(commandOf(group, passed));
        session.records.write({ type: 'launch', group: group.name, command });
        if (!flags.json) stdio.stdout.write(`[${group.name}] ${escapeControls(command)}\n`);
      }
      return COMPLETED;
    });
  }
  return run(machine, words, flags, stdio, async (deployment, { supervisor }) => {
    const passed = await launchOptions(machine, words, flags);
    deployment.launch(new GroupLauncher(withGroups(deployment.file), passed, supervisor.emit));
  });
}

function withGroups(file: DeployFile): DeployFile {
  if (file.groups.length > 0) return file;
  throw usage(`${file.path} has no groups to launch`, 'use `capdag run`, or add [groups.NAME]');
}

/** The flags that give each group the driver's caps, or its flow. */
async function launchOptions(
  machine: string,
  words: string[],
  flags: RunFlags,
): Promise<LaunchOptions> {
  const { deploy, devBin = [], module = [], offline, frozen } = flags;
  if (deploy === undefined) throw usage('launch needs a deploy file', 'add --deploy FILE');
  const machineFolder = machineFolderOf(machine);
  if (isFlow(machine)) {
    const switches = ['--quiet', `--runtime=${flags.runtime ?? 'async'}`];
    return { deploy, machineFolder, files: [], switches, flow: { module: machine, words } };
  }
  const config = await readConfig(flags.config, machineFolder);
  const files = [
    ...devBin.map((path) => ['--dev-bin', path] as const),
    ...module.map((path) => ['--module', path] as const),
    ...(config ? [['--config', config.path] as const] : []),
  ];
  const switches = [...(offline ? ['--offline'] : []), ...(frozen ? ['--frozen'] : [])];
  // A group needs the machine only to find the caps that its includes bring.
  const loaded = await machineIfReadable(machine);
  if (loaded && [...(await configsBroughtBy(loaded)).values()].flat().length > 0) {
    if (statIfExists(machine))
      return { deploy, machineFolder, files: [...files, ['--machine', machine]], switches };
    switches.push(`--machine=${machine}`);
  }
  return { deploy, machineFolder, files, switches };
}
