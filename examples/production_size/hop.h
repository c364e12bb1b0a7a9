/* A plain domain-wall hop on one rank's part of a lattice, for gpu.cu and ranks.c. They define `real` first.
 *
 * Arrays are [s or mu][t][z][y][x][reals], with a halo of one site along each direction that ranks share.
 * Two faults can be planted. -DOFFSET=uint32_t narrows the offset at which psi is read, and
 * -DFAULT_PHASE_ON_EVERY_RANK puts the boundary phase on the faces of each rank's part.
 */
#include <stdint.h>

#include "refqcd.h"

#ifndef OFFSET
#define OFFSET int64_t
#endif

enum { MOST_SLICES = 64 };

typedef struct {
    real re, im;
} number;

typedef struct {
    int extents[4], origin[4], local[4], halo[4], padded[4];
    int64_t volume; /* With the halo. */
    int ls, parity, dagger, xpay;
    number a[MOST_SLICES], phase[4];
} problem;

REFQCD_ANYWHERE number complex_of(double re, double im) {
    const number z = {(real)re, (real)im};
    return z;
}

/* c + a b. */
REFQCD_ANYWHERE number plus_product(number c, number a, number b) {
    c.re += a.re * b.re - a.im * b.im;
    c.im += a.re * b.im + a.im * b.re;
    return c;
}

/* Ranks are numbered with x fastest. */
static inline problem problem_of(const refqcd_case *c) {
    problem p;
    int rest = c->rank < 0 ? 0 : c->rank;
    if (c->ls > MOST_SLICES) {
        fprintf(stderr, "%s has more than %d slices\n", c->name, MOST_SLICES);
        exit(2);
    }
    p.volume = 1;
    for (int mu = 0; mu < 4; mu++) {
        const int ranks = c->rank < 0 ? 1 : c->rank_grid[mu];
        p.extents[mu] = c->extents[mu];
        p.local[mu] = c->extents[mu] / ranks;
        p.origin[mu] = rest % ranks * p.local[mu];
        p.halo[mu] = ranks > 1;
        p.padded[mu] = p.local[mu] + 2 * p.halo[mu];
        p.volume *= p.padded[mu];
        p.phase[mu] = complex_of(refqcd_real(c, "boundary", mu), refqcd_imag(c, "boundary", mu));
        rest /= ranks;
    }
    p.ls = c->ls;
    p.parity = refqcd_int(c, "parity", 0);
    p.dagger = refqcd_int(c, "dagger", 0);
    p.xpay = refqcd_int(c, "xpay", 0);
    for (int s = 0; s < p.ls; s++) p.a[s] = complex_of(refqcd_real(c, "a", s), refqcd_imag(c, "a", s));
    return p;
}

/* Number n of an array's [s or mu][t][z][y][x], from a global site, and back. */
REFQCD_ANYWHERE int64_t index_of(const problem *p, int slot, const int x[4]) {
    int64_t n = slot;
    for (int mu = 3; mu >= 0; mu--)
        n = n * p->padded[mu] + (x[mu] - p->origin[mu] + p->halo[mu] + p->padded[mu]) % p->padded[mu];
    return n;
}

REFQCD_ANYWHERE int slot_and_site_of(const problem *p, int64_t n, int x[4]) {
    for (int mu = 0; mu < 4; n /= p->padded[mu++]) x[mu] = (int)(n % p->padded[mu]) - p->halo[mu] + p->origin[mu];
    return (int)n;
}

/* The generator fills the halo too. A real code should fill only its own sites, so that its exchange is checked. */
REFQCD_ANYWHERE void fill(const problem *p, const refqcd_field *field, int64_t n, real *array) {
    double reals[24];
    int x[4];
    const int slot = slot_and_site_of(p, n, x);
    refqcd_generate(field, x, slot, reals);
    for (int k = 0; k < field->reals; k++) array[n * field->reals + k] = (real)reals[k];
}

REFQCD_ANYWHERE number element(const real *array, int64_t offset, int k) {
    return complex_of(array[offset + 2 * k], array[offset + 2 * k + 1]);
}

/* sum += phase (1 -+ gamma_mu) U psi for step = +-1, with the adjoint of U and of the phase for a backward step. */
REFQCD_ANYWHERE void add_step(const problem *p, number sum[12], int s, const int x[4], int mu, int step,
                              const real *links, const real *psi) {
    /* DeGrand-Rossi. Row i of gamma_mu has one entry: i to the power of turns[mu][i]. */
    const int turns[4][4] = {{1, 1, 3, 3}, {2, 0, 0, 2}, {1, 3, 3, 1}, {0, 0, 0, 0}};
    const int sign = p->dagger ? step : -step;
    int y[4] = {x[0], x[1], x[2], x[3]};
    y[mu] += step;
#ifdef FAULT_PHASE_ON_EVERY_RANK
    const int crosses = y[mu] < p->origin[mu] || y[mu] == p->origin[mu] + p->local[mu];
#else
    const int crosses = y[mu] < 0 || y[mu] == p->extents[mu];
#endif
    const number phase = crosses ? complex_of(p->phase[mu].re, step * p->phase[mu].im) : complex_of(1, 0);
    const int64_t link = 18 * index_of(p, mu, step > 0 ? x : y);
    const OFFSET neighbour = (OFFSET)(24 * index_of(p, s, y));
    for (int spin = 0; spin < 4; spin++) {
        const int other = mu < 2 ? 3 - spin : spin ^ 2, turn = turns[mu][spin];
        const number gamma = complex_of(sign * ((turn == 0) - (turn == 2)), sign * ((turn == 1) - (turn == 3)));
        for (int b = 0; b < 3; b++) {
            const number own = element(psi, neighbour, 3 * spin + b), mixed = element(psi, neighbour, 3 * other + b);
            const number projected = plus_product(complex_of(0, 0), phase, plus_product(own, gamma, mixed));
            for (int a = 0; a < 3; a++) {
                number u = element(links, link, step > 0 ? 3 * a + b : 3 * b + a);
                if (step < 0) u.im = -u.im;
                sum[3 * spin + a] = plus_product(sum[3 * spin + a], u, projected);
            }
        }
    }
}

/* spinor = a(s) D psi at number n, plus what it held with xpay. It is zero on the other parity and in the halo. */
REFQCD_ANYWHERE void hop(const problem *p, int64_t n, real spinor[24], const real *links, const real *psi) {
    number sum[12] = {{0, 0}};
    int x[4];
    const int s = slot_and_site_of(p, n, x);
    int is_wanted = p->parity < 0 || (x[0] + x[1] + x[2] + x[3]) % 2 == p->parity;
    for (int mu = 0; mu < 4; mu++) is_wanted &= x[mu] >= p->origin[mu] && x[mu] < p->origin[mu] + p->local[mu];
    for (int mu = 0; mu < 4 && is_wanted; mu++) {
        add_step(p, sum, s, x, mu, 1, links, psi);
        add_step(p, sum, s, x, mu, -1, links, psi);
    }
    for (int k = 0; k < 12; k++) {
        const number z = plus_product(p->xpay && is_wanted ? element(spinor, 0, k) : complex_of(0, 0), p->a[s], sum[k]);
        spinor[2 * k] = z.re;
        spinor[2 * k + 1] = z.im;
    }
}
