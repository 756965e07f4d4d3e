import type { TestContext } from 'node:test';

import { Stage } from '../support/stage.js';

type Definition = string[] | [run: string[], settings: string];

/** A stage whose capdag.toml has these commands, each as its words or as words and settings. */
export function stageWith(t: TestContext, commands: Record<string, Definition>) {
  const tables = Object.entries(commands).map(([name, definition]) => {
    const [run, settings] = Array.isArray(definition[0]) ? definition : [definition, ''];
    return `[commands.${name}]\nrun = ${JSON.stringify(run)}\n${settings}\n`;
  });
  const stage = new Stage(t);
  stage.write({ 'capdag.toml': tables.join('\n') });
  return stage;
}

export const sh = (script: string, ...words: string[]) => ['sh', '-c', script, ...words];

/** Flags that bind the input `doc`. */
export const doc = (...texts: string[]) => texts.flatMap((text) => ['--input', `doc=${text}`]);
