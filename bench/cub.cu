// CUB's radix sorts of 64-bit keys, for ctypes. With no `scratch`, a call only sets `bytes` to the size that it needs.

#include <cstdint>
#include <cub/device/device_radix_sort.cuh>

// With `rows`, those are sorted along with the keys.
template <typename Key>
static int sort(void *scratch, size_t *bytes, const Key *keys, Key *sorted, const uint32_t *rows, uint32_t *order, int count) {
    return rows ? cub::DeviceRadixSort::SortPairs(scratch, *bytes, keys, sorted, rows, order, count)
                : cub::DeviceRadixSort::SortKeys(scratch, *bytes, keys, sorted, count);
}

#define EXPORT(name, Key)                                                                                              \
    extern "C" int name(void *scratch, size_t *bytes, const Key *keys, Key *sorted, const uint32_t *rows,              \
                        uint32_t *order, int count) {                                                                  \
        return sort<Key>(scratch, bytes, keys, sorted, rows, order, count);                                            \
    }

EXPORT(sort_int64, int64_t)
EXPORT(sort_float64, double)
