import type { PointerEvent, ReactNode } from 'react';

const [LEAST, MOST, KEY_STEP] = [15, 85, 5];

interface Props {
  /** The drawer's height, in percent of the editor's. */
  readonly percent: number;
  readonly onChange: (percent: number) => void;
}

/** The drawer's upper edge, which is dragged, or moved with the arrow keys. */
export function DrawerEdge({ percent, onChange }: Props): ReactNode {
  const set = (wanted: number): void =>
    onChange(Math.min(MOST, Math.max(LEAST, Math.round(wanted))));
  const drag = ({ currentTarget: edge, pointerId, clientY }: PointerEvent): void => {
    if (!edge.hasPointerCapture(pointerId)) return;
    const { bottom, height } = edge.closest('.editor')!.getBoundingClientRect();
    set((100 * (bottom - clientY)) / height);
  };
  return (
    <div
      className="drawer-edge"
      role="separator"
      aria-label="Height of the panel"
      aria-valuenow={percent}
      aria-valuemin={LEAST}
      aria-valuemax={MOST}
      tabIndex={0}
      onPointerDown={(event) => {
        event.preventDefault();
        event.currentTarget.setPointerCapture(event.pointerId);
      }}
      onPointerMove={drag}
      onKeyDown={({ key }) => {
        if (key === 'ArrowUp') set(percent + KEY_STEP);
        if (key === 'ArrowDown') set(percent - KEY_STEP);
      }}
    />
  );
}
