import { DEPLOY_KEYS } from '../deploy/deploy-keys.js';
import { printable } from '../events/escape.js';
import { CONFIG_KEYS } from '../project/config-keys.js';
import { schemaOf } from '../project/toml-keys.js';
import type { CommandContext } from './commands/actions.js';

/** `capdag schema`. Draft 7 is the one that editors of TOML read. */
export function schema({ words, stdout }: CommandContext): void {
  const [title, keys] =
    words[0] === 'deploy' ? ['A deploy file of capdag', DEPLOY_KEYS] : ['capdag.toml', CONFIG_KEYS];
  const draft = 'http://json-schema.org/draft-07/schema#';
  stdout.write(printable({ $schema: draft, title, ...schemaOf(keys) }));
}
