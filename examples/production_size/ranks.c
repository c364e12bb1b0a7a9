/* One rank of a sampled check. Each is a process of its own, and none communicates.
 *
 *     refqcd export domain_wall_hop --sampled --block-sums --extents 8x4x6x12 --ls 4 --ranks 2x1x1x3 --out cases
 *     cc -O2 -I cases ranks.c -o ranks
 *     for rank in 0 1 2 3 4 5; do ./ranks cases $rank & done; wait
 *     refqcd check cases
 */
typedef double real;
#include "hop.h"

typedef struct {
    const problem *p;
    const real *out;
} result;

static real *allocated(int64_t reals) {
    real *array = (real *)calloc((size_t)reals, sizeof(real));
    if (!array) {
        perror("calloc");
        exit(2);
    }
    return array;
}

static real *generated(const refqcd_case *c, const problem *p, const char *input) {
    const refqcd_field field = refqcd_generated(c, input);
    real *array = allocated(field.slots * p->volume * field.reals);
    for (int64_t n = 0; n < field.slots * p->volume; n++) fill(p, &field, n, array);
    return array;
}

static void read_site(const int x[4], double *reals, void *data) {
    const result *r = (const result *)data;
    for (int s = 0; s < r->p->ls; s++)
        for (int k = 0; k < 24; k++) reals[24 * s + k] = r->out[24 * index_of(r->p, s, x) + k];
}

int main(int argc, char **argv) {
    refqcd_case c;
    if (argc != 3) {
        fprintf(stderr, "usage: %s FOLDER RANK\n", argv[0]);
        return 2;
    }
    for (int which = 0; refqcd_open_number(&c, argv[1], which); which++) {
        if (!refqcd_is(&c, "kernel", "domain_wall_hop")) continue;
        c.rank = atoi(argv[2]);
        const problem p = problem_of(&c);
        real *links = generated(&c, &p, "links"), *psi = generated(&c, &p, "psi");
        real *out = p.xpay ? generated(&c, &p, "x") : allocated(p.ls * p.volume * 24);

        for (int64_t n = 0; n < p.ls * p.volume; n++) hop(&p, n, out + 24 * n, links, psi);

        result r = {&p, out};
        refqcd_write_samples(&c, "out", p.origin, read_site, &r);
        refqcd_write_block_sums(&c, "out", p.origin, read_site, &r);
        free(links);
        free(psi);
        free(out);
    }
    return 0;
}
