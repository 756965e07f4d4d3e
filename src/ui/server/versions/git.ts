import { Failure } from '../../../events/failure.js';

const MAX_SECONDS = 30;
const MAX_BYTES = 16 << 20;

/** A repository that came with a project can name programs in its own configuration. */
const OPTIONS = ['--literal-pathspecs', '--no-optional-locks', '-c', 'core.fsmonitor=false'];
/** A partial clone would fetch what it lacks, through any program that it names for that. */
const ENV = { GIT_ALLOW_PROTOCOL: 'none', GIT_NO_LAZY_FETCH: '1', GIT_TERMINAL_PROMPT: '0' };

/** The process groups of the gits that are running. None outlives the server. */
const groups = new Set<number>();
process.on('exit', () => groups.forEach(endGroup));

/** Runs git in a folder, and gives its stdout. It fails as `NoGit`, or as `GitFailed` with git's words. */
export async function git(
  folder: string,
  args: readonly [command: string, ...string[]],
  env: Readonly<Record<string, string>> = {},
): Promise<Buffer> {
  // It is slow to load, and the page starts without it.
  const { execa } = await import('execa');
  const child = execa('git', ['-C', folder, ...OPTIONS, ...args], {
    env: { ...ENV, ...env },
    stdin: 'ignore',
    encoding: 'buffer',
    stripFinalNewline: false,
    maxBuffer: MAX_BYTES,
    reject: false,
    // With a group of its own, a hook cannot ask at the server's terminal, and ends with git.
    detached: true,
  });
  if (child.pid !== undefined) groups.add(child.pid);
  let isLate = false;
  const timer = setTimeout(() => {
    isLate = true;
    endGroup(child.pid!);
    // A process that has left the group may still hold them.
    for (const pipe of [child.stdout, child.stderr]) pipe.destroy();
  }, MAX_SECONDS * 1000);
  // A hook may leave a program running, which keeps stderr open.
  child.once('exit', () => setTimeout(() => child.stderr.destroy(), 200).unref());
  const { failed, code, isMaxBuffer, stdout, stderr } = await child;
  clearTimeout(timer);
  groups.delete(child.pid!);
  if (!failed && !isLate) return Buffer.from(stdout);
  if (code === 'ENOENT') throw new Failure({ kind: 'NoGit', message: 'git is not installed' });
  const problem = isLate
    ? `did not end within ${MAX_SECONDS} s`
    : isMaxBuffer
      ? `gave more than ${MAX_BYTES >> 20} MiB`
      : 'failed';
  const context = Buffer.from(stderr).toString().split('\n').filter(Boolean).slice(-20);
  throw new Failure({ kind: 'GitFailed', message: `git ${args[0]} ${problem}`, context });
}

/** Not with the SIGKILL of a `Reaper`, after which git would leave its index locked. */
function endGroup(pid: number): void {
  try {
    process.kill(-pid, 'SIGTERM');
  } catch {
    // It has ended already.
  }
}

/** For a question that git answers by failing. */
export function isGitSatisfied(answer: Promise<Buffer>): Promise<boolean> {
  return answer.then(
    () => true,
    () => false,
  );
}

/** The path from the top of the repository to a folder. Undefined if it is in none. */
export async function prefixOf(folder: string): Promise<string | undefined> {
  try {
    const args = ['rev-parse', '--is-inside-work-tree', '--show-prefix'] as const;
    return /^true\n(.*)\n$/s.exec((await git(folder, args, { LC_ALL: 'C' })).toString())?.[1];
  } catch (thrown) {
    if ((thrown as Failure).context.join().includes('not a git repository')) return undefined;
    throw thrown;
  }
}
