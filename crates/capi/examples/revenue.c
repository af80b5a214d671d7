/* Calls a function on an array, then runs a plan over a CSV file. */

#include <stdio.h>
#include <stdlib.h>

#include "twinarrow.h"

static void check(int failed, const char *cause) {
  if (failed) {
    fprintf(stderr, "%s\n", cause);
    exit(1);
  }
}

/* These own no memory, so releasing only marks them. */
static void release_schema(struct ArrowSchema *schema) { schema->release = NULL; }
static void release_array(struct ArrowArray *array) { array->release = NULL; }

static void exact_sum(void) {
  static const double values[] = {1e100, 1.0, -1e100};
  static const void *buffers[] = {NULL, values};
  struct ArrowSchema schema = {.format = "g", .release = release_schema}, sum_schema;
  struct ArrowArray array = {.length = 3, .n_buffers = 2, .buffers = buffers, .release = release_array}, sum;
  TwinarrowArgument argument = {.schema = &schema, .array = &array};

  int status = twinarrow_call(NULL, "sum", "{\"min_count\": 0}", &argument, 1, &sum_schema, &sum);
  check(status, twinarrow_last_error());
  printf("sum: %g\n", ((const double *)sum.buffers[1])[sum.offset]);
  sum.release(&sum);
  sum_schema.release(&sum_schema);
}

static void revenue(void) {
  const char *scan = "{\"version\": 1, \"steps\": [{\"scan_csv\": {\"sources\": [{\"path\": \"sales.csv\"}]}}]}";
  const char *total =
      "{\"version\": 1, \"steps\": ["
      "  {\"input\": \"sales\"},"
      "  {\"group_by\": {"
      "    \"keys\": [{\"col\": \"shop\"}],"
      "    \"aggregates\": [{\"call\": \"sum\", \"args\": [{\"col\": \"price\"}]}]}}"
      "]}";

  /* Any library's stream can be an input. Here it is another plan's. */
  struct ArrowArrayStream sales, result;
  TwinarrowInput input = {.name = "sales", .stream = &sales};
  int status = twinarrow_run(NULL, scan, NULL, 0, &sales);
  if (status == TWINARROW_OK) status = twinarrow_run("{\"memory_limit\": \"1GB\"}", total, &input, 1, &result);
  check(status, twinarrow_last_error());

  for (;;) {
    struct ArrowArray batch;
    if (result.get_next(&result, &batch)) check(1, result.get_last_error(&result));
    if (!batch.release) break;
    const struct ArrowArray *shop = batch.children[0], *price = batch.children[1];
    for (int64_t row = batch.offset; row < batch.offset + batch.length; row++) {
      printf("shop %lld: %g\n", (long long)((const int64_t *)shop->buffers[1])[shop->offset + row],
             ((const double *)price->buffers[1])[price->offset + row]);
    }
    batch.release(&batch);
  }
  result.release(&result);
}

int main(void) {
  exact_sum();
  revenue();
  return 0;
}
