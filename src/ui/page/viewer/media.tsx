import { type ReactNode, useEffect, useState } from 'react';

import type { ContentInfo, Viewable } from '../../api/viewer.js';
import { request } from '../common/client.js';
import { ErrorNotice } from '../common/messages.js';

interface MediaProps {
  readonly source: Viewable;
  readonly id: string;
  readonly content: ContentInfo;
}

export function Media({ source, id, content }: MediaProps): ReactNode {
  const { name, size, media, mediaType } = content;
  const [url, setUrl] = useState<string>();
  const [error, setError] = useState<Error>();
  useEffect(() => {
    const leaving = new AbortController();
    const { signal } = leaving;
    const load = async (): Promise<void> => {
      const bytes = await (await request(source.bytes, { id }, signal)).blob();
      const made = await urlOf(bytes.slice(0, bytes.size, mediaType));
      if (signal.aborted) return URL.revokeObjectURL(made);
      signal.onabort = () => URL.revokeObjectURL(made);
      setUrl(made);
      setError(undefined);
    };
    load().catch((thrown: Error) => signal.aborted || setError(thrown));
    return () => leaving.abort();
  }, [source, id, size, mediaType]);
  if (error) return <ErrorNotice error={error} />;
  const onError = (): void => setError(new Error(`the browser cannot read this as ${mediaType}`));
  return (
    <div className="viewer-media">
      {url && media === 'image' && <img src={url} alt={name} onError={onError} />}
      {url && media === 'audio' && <audio src={url} aria-label={name} controls onError={onError} />}
    </div>
  );
}

/** An SVG can hold scripts. Opened in a tab, a blob: URL has this page's origin, and a data: URL has none. */
function urlOf(blob: Blob): Promise<string> {
  if (blob.type !== 'image/svg+xml') return Promise.resolve(URL.createObjectURL(blob));
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error!);
    reader.readAsDataURL(blob);
  });
}
