import type { Task } from '@millrace/task';
import { format } from 'date-fns/format';

/** The time now, in the Java date pattern that the task's properties give. */
export function timestamp(properties: Task['properties']): string {
  const pattern = properties.format ?? properties['timestamp.format'] ?? 'yyyy-MM-dd HH:mm:ss.SSS';
  // Java's pattern letters are Unicode's, apart from its zone offset.
  const unicodePattern = pattern.replace(/('[^']*')|Z+/g, (_, quoted?: string) => quoted ?? 'xx');
  return format(new Date(), unicodePattern, {
    useAdditionalWeekYearTokens: true,
    useAdditionalDayOfYearTokens: true,
  });
}
