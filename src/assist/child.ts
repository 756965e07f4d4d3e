import { lstatSync, mkdirSync, mkdtempSync, readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { execa } from 'execa';

import { ignore } from '../async/waiting.js';
import { Failure } from '../events/failure.js';
import { realPath } from '../io/paths.js';
import { Reaper } from '../process/reaper.js';
import { builtFile } from '../project/own-programs.js';

const MAX_PRINTED_BYTES = 8 << 20;
const MAX_DISK_BYTES = 256 << 20;
const DISK_CHECK_MS = 200;

const MODEL_VENDOR =
  /^(ANTHROPIC|CLAUDE|OPENAI|AZURE_(OPENAI|AI)|AWS_BEARER_TOKEN|GEMINI|GOOGLE_(API|GEN\w*)|MISTRAL|CO(HERE)?_API|GROQ|TOGETHER|FIREWORKS|DEEPSEEK|XAI|OPENROUTER|PERPLEXITY|REPLICATE|OLLAMA_API|LLAMA_API|LITELLM|LLM|HF_TOKEN|HUGGING_?FACE\w*)(_|$)/i;

interface ChildOptions {
  readonly folder: string;
  readonly seconds: number;
  readonly signal: AbortSignal | undefined;
}

export interface ChildResult {
  readonly exit: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs capdag within limits, for a tool's call or the page's try, and owns its temporary files. */
export class Child {
  /** A temporary folder, outside the working folder. */
  readonly scratch = realPath(mkdtempSync(join(tmpdir(), 'capdag-try-')));
  private readonly reaper = new Reaper();

  private constructor(private readonly options: ChildOptions) {
    this.removeAtEnd(this.scratch);
    mkdirSync(join(this.scratch, 'tmp'));
  }

  static async use<T>(options: ChildOptions, work: (child: Child) => Promise<T>): Promise<T> {
    const child = new Child(options);
    try {
      return await work(child);
    } finally {
      child.reaper.close();
      await child.reaper.ended();
    }
  }

  removeAtEnd(path: string): void {
    this.reaper.removeIfKilled(path);
  }

  capdag(words: readonly string[], maxDiskBytes?: number): Promise<ChildResult> {
    const plain = words.toSpliced(1, 0, '--color=never');
    return this.run('cli.cjs', plain, withoutModelKeys(process.env), maxDiskBytes);
  }

  /** Runs a file of the build. If it passes a limit this throws, and its own reaper ends all that it has started. */
  async run(
    program: string,
    words: readonly string[],
    env: NodeJS.ProcessEnv,
    maxDiskBytes = MAX_DISK_BYTES,
  ): Promise<ChildResult> {
    const { folder, seconds, signal } = this.options;
    signal?.throwIfAborted();
    const running = execa(process.execPath, [builtFile(program), ...words], {
      cwd: folder,
      env: { ...env, PWD: folder, TMPDIR: join(this.scratch, 'tmp') },
      extendEnv: false,
      stdin: 'ignore',
      detached: true,
      reject: false,
      timeout: seconds * 1000,
      killSignal: 'SIGKILL',
      maxBuffer: MAX_PRINTED_BYTES,
      cancelSignal: signal,
    });
    const unguard = running.pid === undefined ? ignore : this.reaper.killIfKilled(running.pid);
    let isTooLarge = false;
    const watch = setInterval(() => {
      isTooLarge ||= bytesOnDisk(this.scratch) > maxDiskBytes;
      if (isTooLarge) running.kill();
    }, DISK_CHECK_MS);
    const { exitCode = 1, stdout, stderr, timedOut, isMaxBuffer } = await running;
    clearInterval(watch);
    unguard();
    signal?.throwIfAborted();
    if (timedOut) throw pastLimit(`was stopped after ${seconds} seconds`);
    if (isTooLarge || isMaxBuffer) throw pastLimit('was stopped because it wrote too much');
    return { exit: exitCode, stdout, stderr };
  }

  /** A text without the names of temporary folders, which differ from run to run. */
  stable(text: string): string {
    const marked = text.trim().replaceAll(this.scratch, '<tmp>');
    return marked.replace(/<tmp>\/tmp(\/[^\s/'"]+(?=\/))*/g, '<tmp>');
  }
}

export function pastLimit(what: string): Failure {
  const hint = 'this limit is fixed; end an endless source with `take`, or use a smaller sample';
  return new Failure({ kind: 'LimitExceeded', message: `the run ${what}`, hint });
}

/** A key that is also kept under another name goes too. */
function withoutModelKeys(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const entries = Object.entries(env);
  const keys = entries.flatMap(([name, value = '']) =>
    MODEL_VENDOR.test(name) && /KEY|TOKEN|SECRET/i.test(name) && value.length >= 12 ? value : [],
  );
  return Object.fromEntries(
    entries.filter(
      ([name, value = '']) => !MODEL_VENDOR.test(name) && !keys.some((key) => value.includes(key)),
    ),
  );
}

/** Files come and go while they are counted. */
export function bytesOnDisk(path: string): number {
  try {
    const stats = lstatSync(path);
    if (!stats.isDirectory()) return stats.size;
    return readdirSync(path).reduce((sum, name) => sum + bytesOnDisk(join(path, name)), 0);
  } catch {
    return 0;
  }
}
