/* twinarrow's C interface. Generated from the crate twinarrow-capi by cbindgen. */

#ifndef TWINARROW_H
#define TWINARROW_H

#include <stddef.h>
#include <stdint.h>
#include "twinarrow_arrow.h"

// An argument that is a column.
#define TWINARROW_ARRAY 0

// An argument that is one value, as an array of one row.
#define TWINARROW_SCALAR 1

// An argument that is a table, as a struct array.
#define TWINARROW_TABLE 2

// It worked.
#define TWINARROW_OK 0

// A value, option, plan or array that is not valid, or a bad row.
#define TWINARROW_INVALID 1

// An argument of the wrong type.
#define TWINARROW_TYPE 2

// A meaningful request that has no implementation, or a plan of a later version.
#define TWINARROW_NOT_IMPLEMENTED 3

// A position out of bounds.
#define TWINARROW_INDEX 4

// An unknown name.
#define TWINARROW_KEY 5

// A file that could not be read or written.
#define TWINARROW_IO 6

// A device that is absent, or that failed.
#define TWINARROW_DEVICE 7

// An allocation that did not fit.
#define TWINARROW_OUT_OF_MEMORY 8

// A bug in twinarrow. The library can still be used.
#define TWINARROW_INTERNAL 9

// An argument of a function. It has an `array` or a `device_array`, and the other is null.
typedef struct TwinarrowArgument {
  // Its type, which the call only reads.
  const struct ArrowSchema *schema;
  // Its rows on the host.
  struct ArrowArray *array;
  // Its rows on any device.
  struct ArrowDeviceArray *device_array;
  // `TWINARROW_ARRAY`, `TWINARROW_SCALAR` or `TWINARROW_TABLE`.
  int32_t form;
} TwinarrowArgument;

// The rows of one of a plan's inputs, as struct arrays. It has a `stream` or a `device_stream`, and the other is null.
typedef struct TwinarrowInput {
  // What the plan calls it.
  const char *name;
  // Its rows on the host. They are read as the result is, and maybe by another thread.
  struct ArrowArrayStream *stream;
  // Its rows on any device. Those on a GPU are all read before the call returns.
  struct ArrowDeviceArrayStream *device_stream;
} TwinarrowInput;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "1.2.3".
const char *twinarrow_version(void);

// Calls the function that has this name in `pyarrow.compute`, and returns a status.
//
// `settings` and `options` are JSON objects, or null. The result is on the host. One value is an array of one row,
// and a table is a struct array.
//
// # Safety
// The call takes every argument's array, even if it fails, and marks it as released. Only if it works does it write
// `out_schema` and `out`, which the caller must then release.
int32_t twinarrow_call(const char *settings,
                       const char *function,
                       const char *options,
                       const struct TwinarrowArgument *arguments,
                       size_t count,
                       struct ArrowSchema *out_schema,
                       struct ArrowArray *out);

// As `twinarrow_call`, but the result stays on its device. It is complete, so it has no event.
//
// # Safety
// As for `twinarrow_call`.
int32_t twinarrow_call_device(const char *settings,
                              const char *function,
                              const char *options,
                              const struct TwinarrowArgument *arguments,
                              size_t count,
                              struct ArrowSchema *out_schema,
                              struct ArrowDeviceArray *out);

// Starts a serialised plan, and returns a status. `settings` is a JSON object, or null.
//
// The plan runs as `out` is read, and its batches are on the host. An error in a row is that stream's error.
//
// # Safety
// The call takes every input's stream, even if it fails, and marks it as released. Only if it works does it write
// `out`, which the caller must then release.
int32_t twinarrow_run(const char *settings,
                      const char *plan,
                      const struct TwinarrowInput *inputs,
                      size_t count,
                      struct ArrowArrayStream *out);

// As `twinarrow_run`, but the batches stay on the plan's device. Each is complete, so it has no event.
//
// # Safety
// As for `twinarrow_run`.
int32_t twinarrow_run_device(const char *settings,
                             const char *plan,
                             const struct TwinarrowInput *inputs,
                             size_t count,
                             struct ArrowDeviceArrayStream *out);

// Why this thread's last call failed, or "" if it did not. The text lasts until the thread's next call.
const char *twinarrow_last_error(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TWINARROW_H */
