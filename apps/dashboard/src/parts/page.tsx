import { Box, Group, Paper, Stack, Text, Title } from '@mantine/core';
import { useDocumentTitle } from '@mantine/hooks';
import type { ReactNode } from 'react';

interface PageProps {
  title: string;
  /** Stands beside the title. */
  badge?: ReactNode;
  subtitle?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, badge, subtitle, actions, children }: PageProps): ReactNode {
  useDocumentTitle(`${title} · Millrace`);
  return (
    <Stack>
      <Group justify="space-between" align="flex-start">
        <Box miw={0} style={{ overflowWrap: 'anywhere' }}>
          <Group gap="sm">
            <Title order={1} size="h3">
              {title}
            </Title>
            {badge}
          </Group>
          {subtitle && (
            <Text size="sm" c="dimmed">
              {subtitle}
            </Text>
          )}
        </Box>
        <Group gap="xs">{actions}</Group>
      </Group>
      {children}
    </Stack>
  );
}

interface SectionProps {
  title?: string;
  actions?: ReactNode;
  /** Tables, logs and graphs reach the edges; other content does not. */
  padded?: boolean;
  children: ReactNode;
}

export function Section({ title, actions, padded, children }: SectionProps): ReactNode {
  return (
    <Paper component="section" aria-label={title} miw={0} style={{ overflow: 'hidden' }}>
      {title && (
        <Group justify="space-between" px="md" py="xs" mih={48} gap="xs">
          <Title order={2} size="h5">
            {title}
          </Title>
          <Group gap="xs">{actions}</Group>
        </Group>
      )}
      <Box p={padded ? 'md' : 0} pt={title ? 0 : undefined}>
        {children}
      </Box>
    </Paper>
  );
}

/** Labelled values. Those that are absent are left out. */
export function Facts({ of }: { of: Record<string, ReactNode> }): ReactNode {
  const known = Object.entries(of).filter(
    ([, value]) => value != null && value !== '' && value !== false,
  );
  return (
    <Section padded>
      <dl className="facts">
        {known.map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
    </Section>
  );
}
