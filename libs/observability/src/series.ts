/** The name of one series, as Prometheus's text format writes it. */
export function labelled(metric: string, labels: Record<string, string>): string {
  const pairs = Object.entries(labels).map(
    ([label, value]) => `${label}="${value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`,
  );
  return `${metric}{${pairs.join(',')}}`;
}
