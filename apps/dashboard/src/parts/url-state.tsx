import { NativeSelect, Tabs, TextInput } from '@mantine/core';
import { useDebouncedCallback } from '@mantine/hooks';
import { Search } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import { useSearchParams } from 'react-router';

/** A value that lives in the address, so that links and the Back button keep it. */
export function useUrlValue(name: string): [string | undefined, (value?: string | null) => void] {
  const [params, setParams] = useSearchParams();
  function set(value?: string | null): void {
    const next = new URLSearchParams(location.search);
    // Another filter means another list, which may not have this page.
    next.delete('page');
    if (value) next.set(name, value);
    else next.delete(name);
    setParams(next);
  }
  return [params.get(name) || undefined, set];
}

/** For an input, which changes at once while the address follows after a pause. */
export function useTypedUrlValue(name: string): [string, (text: string) => void] {
  const [value = '', setValue] = useUrlValue(name);
  const [draft, setDraft] = useState<string>();
  const commit = useDebouncedCallback(setValue, 250);
  useEffect(
    () => setDraft((text) => (commit.isPending() || text?.trim() === value ? text : undefined)),
    [value, commit],
  );
  function type(text: string): void {
    setDraft(text);
    commit(text.trim());
  }
  return [draft ?? value, type];
}

interface FilterProps {
  name: string;
  label: string;
}

export function TextFilter({
  name,
  label,
  suggestions,
  placeholder,
}: FilterProps & { placeholder?: string; suggestions?: string[] }): ReactNode {
  const [value, setValue] = useTypedUrlValue(name);
  return (
    <>
      <TextInput
        type="search"
        label={label}
        w={240}
        placeholder={placeholder}
        leftSection={<Search size={14} />}
        list={suggestions && `${name}-suggestions`}
        value={value}
        onChange={({ target }) => setValue(target.value)}
      />
      {suggestions && (
        <datalist id={`${name}-suggestions`}>
          {suggestions.map((each) => (
            <option key={each} value={each} />
          ))}
        </datalist>
      )}
    </>
  );
}

export function ChoiceFilter({
  name,
  label,
  choices,
}: FilterProps & { choices: readonly string[] }): ReactNode {
  const [value = '', setValue] = useUrlValue(name);
  return (
    <NativeSelect
      label={label}
      w={190}
      data={[{ value: '', label: 'All' }, ...choices]}
      value={value}
      onChange={({ target }) => setValue(target.value)}
    />
  );
}

/** Tabs whose choice is in the address. One without content is left out. */
export function UrlTabs({ tabs }: { tabs: Record<string, ReactNode> }): ReactNode {
  const [chosen, choose] = useUrlValue('tab');
  const shown = Object.entries(tabs)
    .filter(([, content]) => Boolean(content))
    .map(([label, content]) => ({ id: label.toLowerCase().replaceAll(' ', '-'), label, content }));
  const current = shown.find(({ id }) => id === chosen) ?? shown[0];
  return (
    <Tabs value={current?.id} onChange={choose} keepMounted={false}>
      <Tabs.List mb="md">
        {shown.map(({ id, label }) => (
          <Tabs.Tab key={id} value={id}>
            {label}
          </Tabs.Tab>
        ))}
      </Tabs.List>
      {shown.map(({ id, content }) => (
        <Tabs.Panel key={id} value={id}>
          {content}
        </Tabs.Panel>
      ))}
    </Tabs>
  );
}
