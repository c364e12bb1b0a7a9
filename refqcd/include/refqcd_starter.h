/* refqcd_starter.h: whole arrays and lists on top of refqcd.h, with the sizes that a case states. C99 and C++.
 *
 * `part` is "" for an array's numbers, or the ending of a file beside them, such as ".norm". `type` is the stored
 * type that the caller expects, as README.md names it, or "" for any. An array in memory holds one rank's block after
 * another, in this machine's byte order. The caller frees it.
 */
#ifndef REFQCD_STARTER_H
#define REFQCD_STARTER_H

#include <stdint.h>

#include "refqcd.h"

typedef struct {
    double re, im;
} refqcd_pair;

static inline void *refqcd_allocate(size_t bytes) {
    void *data = malloc(bytes + 1);
    if (!data) refqcd_fail_("an array", "there is not enough memory");
    return data;
}

/* Entry `index` of a complex parameter. */
static inline refqcd_pair refqcd_complex(const refqcd_case *c, const char *key, int index) {
    const refqcd_pair z = {refqcd_real(c, key, index), refqcd_imag(c, key, index)};
    return z;
}

/* Copy a parameter's word into REFQCD_NAME_MAX characters. */
static inline void refqcd_word(const refqcd_case *c, const char *key, char *word) {
    const char *value = refqcd_value_(c, key, 0);
    snprintf(word, REFQCD_NAME_MAX, "%.*s", (int)strcspn(value, "\r\n"), value);
}

/* The same for one word of a list. */
static inline void refqcd_entry(const refqcd_case *c, const char *key, int index, char *word) {
    const char *value = refqcd_value_(c, key, index);
    snprintf(word, REFQCD_NAME_MAX, "%.*s", (int)strcspn(value, " \r\n"), value);
}

/* The number of a parameter's entries: 0 if the case has none, and `spread` for a single value. */
static inline int refqcd_length(const refqcd_case *c, const char *key, int spread) {
    const char *value = refqcd_find_(c, key);
    int length = 1;
    if (!value || strchr("\r\n", *value)) return 0;
    for (; !strchr("\r\n", *value); value++) length += *value == ' ';
    return length == 1 ? spread : length;
}

typedef struct {
    size_t bytes, width; /* Of one file, and of one number. */
    int files;           /* 0 if the case lacks the array. */
} refqcd_storage_;

static inline refqcd_storage_ refqcd_storage_of_(const refqcd_case *c, const char *side, const char *name,
                                                 const char *part, const char *type) {
    refqcd_storage_ stored = {0, 1, 0};
    char key[REFQCD_PATH_MAX];
    snprintf(key, sizeof key, "stored.%s.%s%s", side, name, part);
    if (!refqcd_has(c, key)) return stored;
    if (*type && !refqcd_is(c, key, type)) refqcd_fail_(name, "this program was made for another stored type");
    stored.width = (size_t)refqcd_int(c, key, 1);
    stored.bytes = (size_t)refqcd_real(c, key, 2);
    stored.files = refqcd_int(c, key, 3);
    return stored;
}

/* Read all ranks' blocks of an input. Returns NULL if the case lacks it. */
static inline void *refqcd_load(const refqcd_case *c, const char *input, const char *part, const char *type) {
    const refqcd_storage_ stored = refqcd_storage_of_(c, "input", input, part, type);
    refqcd_case one = *c;
    unsigned char *data;
    if (!stored.files) return NULL;
    data = (unsigned char *)refqcd_allocate(stored.bytes * (size_t)stored.files);
    for (int rank = 0; rank < stored.files; rank++) {
        one.rank = stored.files > 1 ? rank : -1;
        refqcd_read_(&one, input, part, data + stored.bytes * (size_t)rank, stored.bytes);
    }
    refqcd_reorder_(c, data, stored.bytes * (size_t)stored.files, stored.width);
    return data;
}

/* Make room for an output, with all bits set, so that what is not written is NaN. NULL if the case lacks it. */
static inline void *refqcd_blank(const refqcd_case *c, const char *output, const char *part, const char *type) {
    const refqcd_storage_ stored = refqcd_storage_of_(c, "output", output, part, type);
    const size_t bytes = stored.bytes * (size_t)stored.files;
    return stored.files ? memset(refqcd_allocate(bytes), 0xFF, bytes) : NULL;
}

/* Write all ranks' blocks of an output. A stage is optional, so one that is still blank is left out. */
static inline void refqcd_store(const refqcd_case *c, const char *output, const char *part, void *array) {
    const refqcd_storage_ stored = refqcd_storage_of_(c, "output", output, part, "");
    unsigned char *data = (unsigned char *)array;
    refqcd_case one = *c;
    size_t blank = 0;
    while (blank < stored.bytes * (size_t)stored.files && data[blank] == 0xFF) blank++;
    if (refqcd_has(c, "case.stage") && blank == stored.bytes * (size_t)stored.files) return;
    refqcd_reorder_(c, data, stored.bytes * (size_t)stored.files, stored.width);
    for (int rank = 0; rank < stored.files; rank++) {
        one.rank = stored.files > 1 ? rank : -1;
        refqcd_write_(&one, output, part, data + stored.bytes * (size_t)rank, stored.bytes);
    }
    refqcd_reorder_(c, data, stored.bytes * (size_t)stored.files, stored.width);
}

#endif
