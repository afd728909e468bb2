import { currentTask } from '@millrace/task';
import { format } from 'date-fns/format';

const { properties } = currentTask();
const pattern = properties.format ?? properties['timestamp.format'] ?? 'yyyy-MM-dd HH:mm:ss.SSS';

// Java's pattern letters are Unicode's, apart from its zone offset.
const unicodePattern = pattern.replace(/('[^']*')|Z+/g, (_, quoted?: string) => quoted ?? 'xx');

console.log(
  format(new Date(), unicodePattern, {
    useAdditionalWeekYearTokens: true,
    useAdditionalDayOfYearTokens: true,
  }),
);
