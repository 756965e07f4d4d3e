import type { ReactNode } from 'react';

import { Dialog } from '../common/dialog.js';
import { shortType } from './drawing.js';
import { useEditing } from './editing.js';
import type { MachineStep } from './machine-drawing.js';
import type { Reading } from './machine-edits.js';

export interface WireChoice {
  readonly node: string;
  readonly readings: readonly Reading[];
}

/** The ways in which a step can come to read a node: on one argument if given, or else on any. */
export function waysToRead({ step, inputs }: MachineStep, node: string, only?: string): Reading[] {
  return step.arguments.flatMap(({ name: argument, sequence }) => {
    const nodes = inputs.find(({ id }) => id === argument)?.nodes ?? [];
    if ((only ?? argument) !== argument || nodes.includes(node)) return [];
    const replaced = nodes.length === 0 || sequence ? [...nodes, undefined] : nodes;
    return replaced.map((node) => ({ step, argument, node }));
  });
}

/** Asks which of several ways a dropped wire means. */
export function WireDialog(props: WireChoice & { onClose: () => void }): ReactNode {
  const { node, readings, onClose } = props;
  const { apply } = useEditing();
  const { step } = readings[0]!;
  return (
    <Dialog title={`How should ${step.alias} read ${node}?`} onClose={onClose}>
      {readings.map((reading, index) => {
        const arg = step.arguments.find(({ name }) => name === reading.argument)!;
        const old = reading.node ?? (arg.sequence ? undefined : arg.constants[0]?.json);
        const isMore = readings.some((each) => each.argument === arg.name && each.node);
        const choose = (): void => {
          onClose();
          apply((edits) => edits.wire(reading, node));
        };
        return (
          <button
            key={index}
            className="wire-choice"
            data-autofocus={index === 0 || undefined}
            onClick={choose}
          >
            <span className="grow">
              As <strong>{arg.name || 'its input'}</strong>
              {old ? `, in place of ${old}` : isMore && ', after what it already reads'}
            </span>
            <small>{shortType(arg)}</small>
          </button>
        );
      })}
    </Dialog>
  );
}
