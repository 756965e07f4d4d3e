import type { Failure } from '../events/failure.js';
import { mainNode } from '../plan/layout/scope-tree.js';
import type { Machine, Step } from '../plan/machine.js';
import type { Argument } from '../relay/request-input.js';
import { Item } from '../values/item.js';

/** An input up to this size is given whole, so that the failed items can be run again. */
const MAX_INPUT_BYTES = 1 << 14;
const CUT_INPUT_CHARACTERS = 1024;
/** Control characters that no text has. */
// eslint-disable-next-line no-control-regex -- text may have colours, which begin with ESC
const BINARY = /[^\P{Cc}\t-\r\x1b\x7f-\x9f]/u;

/** The value of a step's `error` output for a row that has failed. */
export function errorRecord(
  failure: Failure,
  step: Step,
  machine: Machine,
  { input, source }: { input: Argument | undefined; source: string | undefined },
): Item {
  const type = machine.nodes.get(mainNode(step) ?? '')?.type;
  const fields = {
    step: JSON.stringify(step.name),
    source: JSON.stringify(source ?? null),
    input: input instanceof Item ? inputJson(input, type?.value('fmt') === 'json') : 'null',
    class: JSON.stringify(failure.class),
    code: JSON.stringify(failure.code ?? null),
    message: JSON.stringify(messageOf(failure)),
  };
  const members = Object.entries(fields).map(([name, json]) => `"${name}":${json}`);
  return new Item(`{${members.join()}}`);
}

/** A command's status says little, so the last line that it printed is added. */
function messageOf({ code, message, context }: Failure): string {
  const isCommand = code === 'COMMAND_FAILED' && context.length > 1;
  return isCommand ? `${message}: ${context.at(-1)}` : message;
}

/** A JSON input is copied as text, since parsing it would round long integers. */
function inputJson(item: Item, isJson: boolean): string {
  const { text, isWhole } = startOf(item);
  if (text === undefined || BINARY.test(text)) return 'null';
  if (!isWhole) return JSON.stringify(`${text.slice(0, CUT_INPUT_CHARACTERS).toWellFormed()}…`);
  return isJson && parses(text) ? text.trim().replace(/[\r\n]\s*/g, '') : JSON.stringify(text);
}

/** There is no text if the item is not UTF-8, or is a file that cannot be read. */
function startOf(item: Item): { text?: string; isWhole?: boolean } {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  let [text, left] = ['', MAX_INPUT_BYTES];
  try {
    for (const piece of item.pieces()) {
      text += decoder.decode(piece.subarray(0, left), { stream: true });
      if ((left -= piece.length) < 0) return { text, isWhole: false };
    }
    return { text: text + decoder.decode(), isWhole: true };
  } catch {
    return {};
  }
}

function parses(json: string): boolean {
  try {
    JSON.parse(json);
    return true;
  } catch {
    return false;
  }
}
