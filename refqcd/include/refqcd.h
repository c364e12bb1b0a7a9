/* refqcd.h: read the cases of a folder that `refqcd export` wrote, and write their outputs. C99, C++ and CUDA hosts.
 *
 *     refqcd_case c;
 *     for (int n = 0; refqcd_open_number(&c, "cases", n); n++) {     or refqcd_open(&c, "cases", "wilson_hop")
 *         int dagger = refqcd_int(&c, "dagger", 0);
 *         refqcd_read(&c, "links", links, link_bytes);
 *         refqcd_read(&c, "psi", psi, spinor_bytes);
 *         ...
 *         refqcd_write(&c, "out", out, spinor_bytes);
 *     }
 *
 * The folder's README.md gives each file's axes and type. Bytes are copied as they are. Any failure prints its cause
 * and ends the program with status 2.
 *
 * A folder of `export --sampled` has no input files. Its generator and its samples follow at the end.
 */
#ifndef REFQCD_H
#define REFQCD_H

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REFQCD_NAME_MAX = 256, REFQCD_PATH_MAX = 4096, REFQCD_TEXT_MAX = 65536 };

typedef struct {
    char name[REFQCD_NAME_MAX];
    int extents[4];   /* Of the whole lattice: x, y, z, t. Zero for a case without inputs. */
    int ls;           /* 1 without a fifth dimension. */
    int rank_grid[4]; /* x, y, z, t. */
    int rank;         /* Set it after opening to use one rank's files. -1 means files without a rank. */
    char folder[REFQCD_PATH_MAX];
    char text[REFQCD_TEXT_MAX];
} refqcd_case;

static inline void refqcd_fail_(const char *what, const char *problem) {
    fprintf(stderr, "refqcd.h: %s: %s\n", what, problem);
    exit(2);
}

/* Open folder/<a><b><c><d>, and keep the path for messages. */
static inline FILE *refqcd_file_(char *path, const char *mode, const char *folder, const char *a, const char *b,
                                 const char *c, const char *d) {
    FILE *file;
    if (snprintf(path, REFQCD_PATH_MAX, "%s/%s%s%s%s", folder, a, b, c, d) >= REFQCD_PATH_MAX)
        refqcd_fail_(folder, "the path is too long");
    if (!(file = fopen(path, mode))) refqcd_fail_(path, strerror(errno));
    return file;
}

static inline const char *refqcd_find_(const refqcd_case *c, const char *key) {
    const size_t length = strlen(key);
    const char *line = c->text;
    while (*line) {
        if (!strncmp(line, key, length) && line[length] == ' ') return line + length + 1;
        line += strcspn(line, "\r\n");
        line += strspn(line, "\r\n");
    }
    return NULL;
}

/* A parameter with one value has it at every index, which suits coefficients that may depend on s. */
static inline const char *refqcd_value_(const refqcd_case *c, const char *key, int index) {
    const char *value = refqcd_find_(c, key);
    if (!value) refqcd_fail_(key, "this case has no such parameter; see its entry in README.md");
    if (value[strcspn(value, " \r\n")] != ' ') return value;
    for (; index != 0; index--) {
        value += strcspn(value, " \r\n");
        if (index < 0 || *value++ != ' ') refqcd_fail_(key, "the index is out of range");
    }
    return value;
}

static inline double refqcd_number_(const char *key, const char *text) {
    char *end;
    const double number = strtod(text, &end);
    if (end == text || !strchr(" ,)\r\n", *end)) refqcd_fail_(key, "the value is not a number in this locale");
    return number;
}

/* Whether the case has a parameter. */
static inline int refqcd_has(const refqcd_case *c, const char *key) { return refqcd_find_(c, key) != NULL; }

/* Whether a parameter is a given word, as in refqcd_is(&c, "kernel", "wilson_hop") or refqcd_is(&c, "form", "full"). */
static inline int refqcd_is(const refqcd_case *c, const char *key, const char *word) {
    const char *value = refqcd_value_(c, key, 0);
    return strcspn(value, " \r\n") == strlen(word) && !strncmp(value, word, strlen(word));
}

/* The real and the imaginary part of entry `index` of a parameter. */
static inline double refqcd_real(const refqcd_case *c, const char *key, int index) {
    const char *value = refqcd_value_(c, key, index);
    return refqcd_number_(key, value + (*value == '('));
}

static inline double refqcd_imag(const refqcd_case *c, const char *key, int index) {
    const char *value = refqcd_value_(c, key, index);
    return *value == '(' ? refqcd_number_(key, value + strcspn(value, ",") + 1) : 0.0;
}

/* A whole number. Flags are 0 or 1, and a parity is 0 (even), 1 (odd) or -1 (all sites). */
static inline int refqcd_int(const refqcd_case *c, const char *key, int index) {
    return (int)refqcd_real(c, key, index);
}

/* Open a case by its name. */
static inline void refqcd_open(refqcd_case *c, const char *folder, const char *name) {
    char path[REFQCD_PATH_MAX];
    FILE *file = refqcd_file_(path, "rb", folder, "cases/", name, ".txt", "");
    const size_t length = fread(c->text, 1, sizeof c->text, file);
    int mu;
    fclose(file);
    if (length == sizeof c->text || strlen(name) >= sizeof c->name) refqcd_fail_(path, "the case is too long");
    c->text[length] = '\0';
    memmove(c->name, name, strlen(name) + 1);
    memmove(c->folder, folder, strlen(folder) + 1);
    for (mu = 0; mu < 4; mu++) {
        c->extents[mu] = refqcd_has(c, "lattice") ? refqcd_int(c, "lattice", mu) : 0;
        c->rank_grid[mu] = refqcd_int(c, "rank_grid", mu);
    }
    c->ls = refqcd_has(c, "slices") ? refqcd_int(c, "slices", 0) : 1;
    c->rank = -1;
}

/* Open a folder's case number 0, 1, ... Returns 0 past the last. */
static inline int refqcd_open_number(refqcd_case *c, const char *folder, int number) {
    char path[REFQCD_PATH_MAX], name[REFQCD_NAME_MAX];
    FILE *file = refqcd_file_(path, "rb", folder, "cases.txt", "", "", "");
    int found = 0;
    while (number-- >= 0 && (found = fgets(name, sizeof name, file) != NULL)) {}
    fclose(file);
    if (!found) return 0;
    name[strcspn(name, "\r\n")] = '\0';
    refqcd_open(c, folder, name);
    return 1;
}

static inline const char *refqcd_ending_(const refqcd_case *c, char *ending, const char *part) {
    if (c->rank < 0) snprintf(ending, REFQCD_NAME_MAX, "%s.bin", part);
    else snprintf(ending, REFQCD_NAME_MAX, ".rank%d%s.bin", c->rank, part);
    return ending;
}

static inline void refqcd_read_(const refqcd_case *c, const char *input, const char *part, void *data, size_t bytes) {
    char path[REFQCD_PATH_MAX], key[REFQCD_NAME_MAX], stem[REFQCD_NAME_MAX], ending[REFQCD_NAME_MAX];
    const char *value;
    FILE *file;
    snprintf(key, sizeof key, "input.%s", input);
    if (!(value = refqcd_find_(c, key))) refqcd_fail_(input, "this case has no such input; see its entry in README.md");
    snprintf(stem, sizeof stem, "%.*s", (int)strcspn(value, "\r\n"), value);
    file = refqcd_file_(path, "rb", c->folder, stem, refqcd_ending_(c, ending, part), "", "");
    if (fread(data, 1, bytes, file) != bytes) refqcd_fail_(path, "it is smaller than the buffer; see README.md");
    if (fgetc(file) != EOF) refqcd_fail_(path, "it is larger than the buffer; see README.md");
    fclose(file);
}

static inline void refqcd_write_(const refqcd_case *c, const char *output, const char *part, const void *data,
                                 size_t bytes) {
    char path[REFQCD_PATH_MAX], ending[REFQCD_NAME_MAX];
    FILE *file = refqcd_file_(path, "wb", c->folder, c->name, ".", output, refqcd_ending_(c, ending, part));
    if (fwrite(data, 1, bytes, file) != bytes || fclose(file)) refqcd_fail_(path, strerror(errno));
}

/* Change numbers of `width` bytes between the files' byte order and this machine's. */
static inline void refqcd_reorder_(const refqcd_case *c, void *numbers, size_t bytes, size_t width) {
    const unsigned short one = 1;
    unsigned char *data = (unsigned char *)numbers;
    if (refqcd_is(c, "stored.byte_order", *(const unsigned char *)&one ? "little" : "big")) return;
    for (size_t at = 0; at < bytes; at += width)
        for (size_t low = at, high = at + width - 1; low < high; low++, high--) {
            const unsigned char byte = data[low];
            data[low] = data[high];
            data[high] = byte;
        }
}

/* Read an input, by its name in README.md ("links", "psi", ...). `bytes` must be the file's size. */
static inline void refqcd_read(const refqcd_case *c, const char *input, void *data, size_t bytes) {
    refqcd_read_(c, input, "", data, bytes);
}

/* Write an output, by its name in README.md (most often "out"). Reduced numbers belong to no rank. */
static inline void refqcd_write(const refqcd_case *c, const char *output, const void *data, size_t bytes) {
    refqcd_write_(c, output, "", data, bytes);
}

/* The same for the norms of a field of the type fixed16. Those of quda-half are in the field's own file. */
static inline void refqcd_read_norms(const refqcd_case *c, const char *input, float *norms, size_t bytes) {
    refqcd_read_(c, input, ".norm", norms, bytes);
}

static inline void refqcd_write_norms(const refqcd_case *c, const char *output, const float *norms, size_t bytes) {
    refqcd_write_(c, output, ".norm", norms, bytes);
}

/* Read the layout's site table: for each of the `sites` sites of this rank's block, its index in memory. */
static inline void refqcd_read_site_table(const refqcd_case *c, int *table, size_t sites) {
    char path[REFQCD_PATH_MAX];
    FILE *file = refqcd_file_(path, "r", c->folder, "site_table.txt", "", "", "");
    const size_t rank = c->rank < 0 ? 0 : (size_t)c->rank;
    size_t count;
    int index, largest = -1;
    /* The file has one table for all ranks, or one for each, of which a later one replaces an earlier. */
    for (count = 0; sites > 0 && fscanf(file, "%d", &index) == 1; count++) {
        if (count / sites <= rank) table[count % sites] = index;
        if (index > largest) largest = index;
    }
    fclose(file);
    if (sites == 0 || count % sites || (size_t)largest + 1 != sites)
        refqcd_fail_(path, "it lists another number of sites; see README.md");
}

#include "refqcd_generator.h"

#include "refqcd_sampled.h"

#endif
