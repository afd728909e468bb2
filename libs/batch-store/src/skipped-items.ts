import type { SkippedItem } from './model.js';
import { asJson, type Queryable, statement } from './statements.js';

const insert = statement(`
  INSERT INTO public.native_batch_skipped_item
  SELECT * FROM json_to_recordset($1)
    AS s("stepExecutionId" bigint, ordinal integer, phase text, item text, reason text)
  WHERE EXISTS (SELECT FROM public.native_batch_step_execution
                WHERE step_execution_id = s."stepExecutionId")
  ON CONFLICT DO NOTHING`);

/** Keeps skipped items. Adding one again changes nothing. */
export async function addSkippedItems(db: Queryable, items: SkippedItem[]): Promise<void> {
  if (items.length > 0) await insert(db, asJson(items));
}

const select = statement<SkippedItem>(`
  SELECT step_execution_id AS "stepExecutionId", ordinal, phase, item, reason
  FROM public.native_batch_skipped_item WHERE step_execution_id = $1
  ORDER BY ordinal OFFSET $2 LIMIT $3`);

export function findSkippedItems(
  db: Queryable,
  stepExecutionId: number,
  { offset = 0, limit }: { offset?: number; limit?: number } = {},
): Promise<SkippedItem[]> {
  return select(db, stepExecutionId, offset, limit);
}
