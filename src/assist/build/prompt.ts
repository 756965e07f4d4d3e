import { cardOf } from '../card.js';

const ROLE = `You write one short capdag machine for a user, in a scratch folder, with the tools and the card below.

Begin with a plan of two or three lines, and call tools in the same reply. A reply that calls no tool ends your work, and is accepted only if a saved test passes. In that last reply say what the machine does, the command that runs it, and anything that you assumed or left out. If the user declines to run something, do without it or say that you cannot.`;

export function systemPrompt(): string {
  return `${ROLE}\n\n${cardOf()}`;
}

/** The first message. It names the files, and the model reads what it needs of them. */
export function firstRequest(
  description: string,
  samples: readonly string[],
  files: readonly string[],
): string {
  const parts = [
    description,
    samples.length > 0 ? `Samples: ${JSON.stringify(samples)}` : 'There is no sample.',
  ];
  if (files.length > 0)
    parts.push(`The folder has these files already. Keep what they do: ${JSON.stringify(files)}`);
  return parts.join('\n\n');
}
