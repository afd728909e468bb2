import { TextInput } from '@mantine/core';
import { format, isValid } from 'date-fns';
import type { ReactNode } from 'react';
import { useTypedUrlValue } from './url-state.js';

/** The address holds the instant, so that a link means the same in every time zone. */
export function TimeFilter({ name, label }: { name: string; label: string }): ReactNode {
  const [value, setValue] = useTypedUrlValue(name);
  return (
    <TextInput
      type="datetime-local"
      label={label}
      max="9999-12-31T23:59"
      value={isValid(new Date(value)) ? format(value, "yyyy-MM-dd'T'HH:mm") : ''}
      onChange={({ target }) => setValue(target.value && new Date(target.value).toISOString())}
    />
  );
}
